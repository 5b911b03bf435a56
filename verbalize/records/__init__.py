"""Facts and examples, and the readers that make them from users' files."""
