"""Pictures and video, read as a person sees them."""
