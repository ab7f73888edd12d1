"""The rules that recognise a secret, and the checks on names and values that they share."""
