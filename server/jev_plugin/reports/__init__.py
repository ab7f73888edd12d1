"""What was spent, what was asked, and whether it was right."""
