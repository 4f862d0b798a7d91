"""The folder that `generate` writes, and each file in it."""
