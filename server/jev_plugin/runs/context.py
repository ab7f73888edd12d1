"""Settles a map's shared context, from its options or else from its set."""

from collections.abc import Callable

from jev_plugin.errors import invalid
from jev_plugin.model.checks import check_state
from jev_plugin.model.options import MapOptions
from jev_plugin.privacy.workspace import Workspace
from jev_plugin.results.reopening import stored_copies
from jev_plugin.results.repeats import Repeats
from jev_plugin.results.stored_run import RUN_PREFIX, StoredRun
from jev_plugin.runs.inputs import paths_of
from jev_plugin.sets.question_sets import QuestionSet
from jev_plugin.sets.shared_context import (
    SharedContext,
    read_context,
    refuse_name_as_context,
    too_large_context,
    within_limit,
)


def context_of(
    options: MapOptions, asked: QuestionSet, workspace: Workspace, open_run: Callable[[str], StoredRun]
) -> SharedContext:
    paths, has_text = paths_of(options.context_source), options.context not in (None, "")
    if paths and has_text:
        raise invalid("Give either context or context_source, and not both. A short remark can go in the questions.")
    if has_text:
        refuse_name_as_context(workspace, options.context)
        found = SharedContext(options.context, [])
    elif len(paths) == 1 and paths[0].startswith(RUN_PREFIX):
        found = _of_run(open_run(paths[0].removeprefix(RUN_PREFIX)))
    elif paths:
        found = read_context(workspace, paths)
    else:
        found = SharedContext(asked.context, list(asked.warnings))
    return found if found.value is None else SharedContext(check_state(found.value, "context"), found.warnings)


def _of_run(run: StoredRun) -> SharedContext:
    """What that run sent, each text once."""
    if not run.call.has_text:
        raise invalid(f"{run.call.id} was stored without its text. Name its source as context_source instead.")
    if any(isinstance(text, int) for text in run.facts(0, "whole text")):
        raise too_large_context("over one request's")  # one of its items was too large to be sent whole
    firsts, batches = Repeats.among(run, run.judged(0)).firsts, stored_copies(run, with_unsent=False)
    values = (
        value for at, _, values in batches for position, value in zip(at, values, strict=True) if position in firsts
    )
    return SharedContext(within_limit(values), [])
