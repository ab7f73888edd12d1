"""Many items at once: reading them, asking about them, and what is made of the answers."""
