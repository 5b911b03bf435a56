"""Tokenisers that lose nothing."""
