"""Linen networks. They know nothing of text, files or gin.

Axes in shapes: B batch, S source, T target, D model width, H heads, E head width, V vocabulary,
K hypotheses.
"""
