"""The release's number. It has a module of its own, so that reading it imports nothing else."""

__version__ = "0.3.0"
