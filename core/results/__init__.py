"""What detection and scoring write: drawings, tables and plots."""
