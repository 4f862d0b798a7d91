"""The network that judges a cascade's hits. `core.py` has the block diagram."""
