"""The options of each job. Each has one name and one meaning in the tools, the command line and Python.

A description is read by the model each time it loads a tool, so it is short, and a test holds the total. `manual` is
for people, and `docs/generate_reference.py` copies it into the reference.
"""

from jev_plugin.model.options.judging import AskOptions, MapOptions
from jev_plugin.model.options.labelling import EvalOptions, ReviewOptions
from jev_plugin.model.options.reading import HistoryOptions, ModelsOptions, ResultsOptions, UsageOptions

__all__ = [
    "AskOptions",
    "EvalOptions",
    "HistoryOptions",
    "MapOptions",
    "ModelsOptions",
    "ResultsOptions",
    "ReviewOptions",
    "UsageOptions",
]
