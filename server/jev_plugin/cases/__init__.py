"""Labelled cases, from a table or from reviews."""
