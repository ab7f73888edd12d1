"""Saved question sets."""
