"""The command line: a thin interface over the jobs. Each command imports only what it needs, to start quickly."""
