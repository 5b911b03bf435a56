"""One trainer: recipes, batches, updates, checkpoints and the loop around them."""
