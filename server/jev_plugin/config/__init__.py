"""Settings, keys and providers."""
