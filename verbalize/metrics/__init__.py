"""Scores, as statistics per example and a reduction. Nothing here imports JAX."""
