"""Typed questions for TypeSafe's Jev, from Claude Code and the command line."""

__version__ = "0.1.0"
