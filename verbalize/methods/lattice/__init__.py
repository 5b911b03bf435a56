"""Paraphrase lattices (Nishihara, Kajiwara, Arase and Fujita): a text with its other wordings."""
