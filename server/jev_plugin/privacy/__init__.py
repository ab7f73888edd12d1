"""What may leave the machine: which paths are read and written, and which text is masked."""
