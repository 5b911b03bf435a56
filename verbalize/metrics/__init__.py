"""Scores, as statistics per input and a reduction. Only `learned/` imports JAX, and only on use."""
