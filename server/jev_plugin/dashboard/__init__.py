"""The dashboard: static files, and the reports as JSON, on loopback."""
