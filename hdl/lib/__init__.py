"""Parts that know nothing of detectors: delays, arithmetic, memories and streams."""
