"""A paper's experiment as data: which models to train, how each writes, and what to compare."""
