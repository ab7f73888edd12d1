"""What was spent and what was asked, and whether the set-up works."""
