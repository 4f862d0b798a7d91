"""Optional circuits around the detector's core: boxes, overlay, RGB input and registers."""
