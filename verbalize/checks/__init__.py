"""Whether a text keeps to its facts. The rules are those of English, and need no model."""
