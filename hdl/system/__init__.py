"""A whole detector: the core, joined to the video blocks that its options ask for."""
