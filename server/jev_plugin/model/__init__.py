"""The values that every layer passes around. Nothing here reads or writes anything."""
