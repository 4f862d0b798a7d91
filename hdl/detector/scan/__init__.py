"""From a stream of pixels to passes over the pyramid."""
