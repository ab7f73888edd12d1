"""Settles a map's shared context, from its options or else from its set."""

from collections.abc import Callable

from jev_plugin.errors import invalid
from jev_plugin.model.checks import check_state
from jev_plugin.model.options import MapOptions
from jev_plugin.privacy.workspace import Workspace
from jev_plugin.results.reopening import stored_copies
from jev_plugin.results.stored_run import RUN_PREFIX, StoredRun
from jev_plugin.runs.inputs import paths_of
from jev_plugin.sets.question_sets import QuestionSet
from jev_plugin.sets.shared_context import SharedContext, read_context, refuse_name_as_context, within_limit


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
    """What that run sent of each item that it judged."""
    batches = stored_copies(run, with_unsent=False)
    return SharedContext(within_limit(value for _, _, values in batches for value in values if value is not None), [])
