"""The integer model and its file."""
