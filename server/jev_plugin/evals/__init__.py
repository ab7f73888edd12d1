"""Labelled cases: reading them, running them, and what the results say."""
