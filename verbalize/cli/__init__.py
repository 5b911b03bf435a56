"""Arguments and printing. Each command is a call into the Python API."""
