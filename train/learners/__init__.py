"""The algorithms that fit stumps and networks to examples."""
