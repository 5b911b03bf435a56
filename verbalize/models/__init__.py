"""A network with its weights and vocabulary, and the folders that hold one."""
