"""Free warnings about questions that Jev is likely to answer badly.

A false alarm teaches the reader to ignore warnings, so every rule stays silent when it is unsure.
"""

from jev_plugin.model.lint.citations import citation_warnings
from jev_plugin.model.lint.given_answers import given_answer_warnings
from jev_plugin.model.lint.wording import wording_warnings

__all__ = ["citation_warnings", "given_answer_warnings", "wording_warnings"]
