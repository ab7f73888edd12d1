"""The one path to Jev: check, redact, cache, budget, call, record. Every job goes through `Judge.answer`."""

from jev_plugin.judge.core import Judge
from jev_plugin.judge.forms import Form
from jev_plugin.judge.work import Job, Outcome, Request

__all__ = ["Form", "Job", "Judge", "Outcome", "Request"]
