"""Benchmarks against the simulator, beside other Jev tools. Run `python -m bench --help`."""
