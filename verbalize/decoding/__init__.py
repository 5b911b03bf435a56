"""One compiled search for every model, and the batching around it."""
