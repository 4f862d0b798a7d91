"""The other stumps, which judge only the survivors."""
