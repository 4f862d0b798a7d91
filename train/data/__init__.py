"""From pictures to examples: reading, rendering and mining."""
