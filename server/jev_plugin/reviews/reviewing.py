"""The review job: works out from its options which kind of review is meant."""

from collections.abc import Callable

from msgspec import UNSET

from jev_plugin.errors import invalid
from jev_plugin.model.options import ReviewOptions
from jev_plugin.privacy.masking import Masker
from jev_plugin.results.stored_run import StoredRun
from jev_plugin.reviews.carrying import carry_labels
from jev_plugin.reviews.recording import CallReview, RunReview, review_call, review_items
from jev_plugin.store import Store
from jev_plugin.store.history import StoredCall


def review(
    store: Store, masker: Masker, find_call: Callable[[str], StoredCall], options: ReviewOptions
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

    kind, _, old_id = (options.source or "").partition(":")
    if kind != "run":
        raise invalid('source must name the run whose labels are carried over, as in "run:run-1a2b3c4d".')
    return carry_labels(StoredRun(store, find_call(old_id)), run, options.by)
