"""The labels that a file gives for a run's items. They are recorded all together, or not at all."""

from collections import defaultdict
from dataclasses import dataclass, field

from jev_plugin.clock import now_ms
from jev_plugin.errors import invalid, listed, shortened
from jev_plugin.model.options import ReviewOptions
from jev_plugin.model.reviews import Review
from jev_plugin.privacy.masking import Masker
from jev_plugin.results.review_sheet import MAX_ROWS
from jev_plugin.results.stored_run import StoredRun
from jev_plugin.reviews.recording import RunReview, masked_note, record_items
from jev_plugin.reviews.targets import Target

_FAULTS_LISTED = 25
_LONGEST_FAULT = 200


@dataclass(frozen=True)
class ItemLabels:
    line: int
    position: int
    expected: dict[str, int]
    note: str | None
    author: str


@dataclass
class GivenLabels:
    name: str  # of the file
    items: list[ItemLabels] = field(default_factory=list)
    faults: list[tuple[int, str]] = field(default_factory=list)
    empty_rows: int = 0
    warnings: list[str] = field(default_factory=list)

    def add_fault(self, line: int, message: str) -> None:
        self.faults.append((line, shortened(message, _LONGEST_FAULT)))


def record_given_labels(run: StoredRun, masker: Masker, given: GivenLabels, options: ReviewOptions) -> RunReview:
    if len(given.items) > MAX_ROWS:
        raise invalid(f"{given.name} has labels for over {MAX_ROWS:,} items. Split it into several files.")
    targets = [Target.of_item(run, item.position) for item in given.items]
    _find_contradictions(given, targets)
    _refuse_if_faulty(given)
    reviews = [
        Review(now_ms(), item.author, options.audit, note=masked_note(masker, item.note), expected=item.expected)
        for item in given.items
    ]
    result = record_items(run, targets, reviews, options.by)
    result.empty_rows = given.empty_rows
    result.warnings[:0] = given.warnings
    return result


def _find_contradictions(given: GivenLabels, targets: list[Target]) -> None:
    """A label belongs to a text, so two rows with the same text cannot keep different ones."""
    first: dict[tuple[str, bytes], ItemLabels] = {}
    for item, target in zip(given.items, targets, strict=True):
        for answer in target.answers:
            if answer.name in item.expected:
                earlier = first.setdefault((answer.name, answer.subject), item)
                if earlier.expected[answer.name] != item.expected[answer.name]:
                    given.add_fault(
                        item.line, f"Row {earlier.line} has the same text and another label for {answer.name}."
                    )


def _refuse_if_faulty(given: GivenLabels) -> None:
    lines_by_message = defaultdict(list)
    for line, message in sorted(given.faults):
        lines_by_message[message].append(str(line))
    faults = [f"{given.name}:{listed(lines)}: {message}" for message, lines in lines_by_message.items()]
    if len(faults) > _FAULTS_LISTED:
        faults[_FAULTS_LISTED:] = [f"…and {len(faults) - _FAULTS_LISTED:,} more."]
    if faults:
        raise invalid("\n".join(["Nothing was recorded. Fix these rows, and give the file again.", *faults]))
    if not given.items:
        raise invalid(" ".join([f"{given.name} has no labels for this run. Fill it in, and save it.", *given.warnings]))
