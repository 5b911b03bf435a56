"""Metrics that run a BERT. Each imports JAX only when it is used."""
