"""Pure functions from examples to token features. Randomness is always an argument."""
