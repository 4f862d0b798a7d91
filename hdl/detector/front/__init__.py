"""The first stumps, which judge every window."""
