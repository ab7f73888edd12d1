"""Reviews of calls and items, the labels that they amount to, and the accuracy that follows."""
