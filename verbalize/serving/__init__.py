"""A JSON API and a writing page around loaded models."""
