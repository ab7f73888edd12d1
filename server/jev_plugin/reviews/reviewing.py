"""The review job: works out from its options which kind of review is meant."""

from collections.abc import Callable

from msgspec import UNSET

from jev_plugin.errors import invalid
from jev_plugin.model.options import ReviewOptions
from jev_plugin.privacy.masking import Masker
from jev_plugin.privacy.workspace import Workspace
from jev_plugin.results.review_sheet import REF
from jev_plugin.results.stored_run import RUN_PREFIX, StoredRun
from jev_plugin.reviews.carrying import carry_labels
from jev_plugin.reviews.exported_labels import is_exported_label, labels_of_export
from jev_plugin.reviews.given_labels import GivenLabels, record_given_labels
from jev_plugin.reviews.recording import CallReview, RunReview, review_call, review_items
from jev_plugin.reviews.sheets import labels_of_sheet
from jev_plugin.sources.locations import NamedFile, named_file, read_with_rows
from jev_plugin.sources.readers import read_table
from jev_plugin.store import Store
from jev_plugin.store.history import StoredCall


def review(
    store: Store, workspace: Workspace, masker: Masker, find_call: Callable[[str], StoredCall], options: ReviewOptions
) -> CallReview | RunReview:
    is_about_a_run = options.run_id or options.items or options.source
    is_about_a_call = options.id or options.verdict is not UNSET or options.expected or options.note
    if options.id and not is_about_a_run:
        return review_call(store, masker, find_call(options.id), options)
    if not options.run_id or is_about_a_call or bool(options.items) == bool(options.source):
        raise invalid(
            "Give either id with verdict, expected or note, or run_id with items [{ref, expected}] or with source."
        )
    run = StoredRun(store, find_call(options.run_id))
    if options.items:
        return review_items(masker, run, options.items, options)

    source = options.source or ""
    if source.startswith(RUN_PREFIX):
        return carry_labels(StoredRun(store, find_call(source.removeprefix(RUN_PREFIX))), run, options.by)
    return record_given_labels(run, masker, _labels_in_file(workspace, source, run, options.by), options)


def _labels_in_file(workspace: Workspace, name: str, run: StoredRun, by: str) -> GivenLabels:
    file = named_file(workspace, name) or NamedFile(name)
    document = read_with_rows(workspace, workspace.readable_file(file.name), file.part)
    table = read_table(document, [REF])
    if any(is_exported_label(row.value) for row in table.first_rows()):
        return labels_of_export(document.name, table.rows, run, by)
    return labels_of_sheet(document.name, table, run, by)
