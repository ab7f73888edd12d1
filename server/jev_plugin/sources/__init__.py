"""From paths to items."""
