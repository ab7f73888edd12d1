"""A loopback stand-in for the System One API. Its answers come from word overlap, and say nothing about Jev's."""

from jev_plugin.simulator.server import Simulator

__all__ = ["Simulator"]
