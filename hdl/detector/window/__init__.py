"""From rows of pixels to the sums and contrast of each window."""
