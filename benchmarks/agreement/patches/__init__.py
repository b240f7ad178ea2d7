"""Real patches, and how edits apply and metrics rank on them."""
