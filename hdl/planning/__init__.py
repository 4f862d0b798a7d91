"""Size and speed without synthesis, and the choice of a configuration."""
