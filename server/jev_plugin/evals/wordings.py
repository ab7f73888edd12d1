"""What an evaluation says about the wording of its questions."""

import json
from collections import defaultdict
from collections.abc import Mapping, Sequence

from jev_plugin.answering.requests import RequestBuilder
from jev_plugin.cases.case import CaseFile
from jev_plugin.evals.metrics import Scored
from jev_plugin.evals.ranking import Ranking, rank_wordings
from jev_plugin.model.lint import citation_warnings, wording_warnings
from jev_plugin.privacy.masking import Masker
from jev_plugin.sets.question_sets import QuestionSet

_CASES_LOOKED_AT = 200


def warnings_on(file: CaseFile, asked: QuestionSet | None, masker: Masker) -> list[str]:
    """A case file's own questions are fixed, so they are left alone."""
    if asked is None:
        return []
    questions = RequestBuilder(asked.questions, masker.uncounted()).questions
    warnings = [*asked.warnings, *wording_warnings(questions)]
    cases = [case for case in file.cases[:_CASES_LOOKED_AT] if case.is_item and case.item.parts]
    if not cases:
        return warnings
    items = [json.loads(case.item.parts[0].text) for case in cases]
    state = {"item": dict.fromkeys(name for item in items if isinstance(item, dict) for name in item) or ""}
    has_context = any(case.context is not None for case in cases)
    unsent = masker.uncounted().content(file.unsent_columns)
    return warnings + citation_warnings(questions, {**state, "context": None} if has_context else state, unsent)


def rankings_of(file: CaseFile, scored: Mapping[str, Sequence[Scored]]) -> list[Ranking]:
    """Questions are wordings of one another if they have the same labels for the same cases."""
    wordings: dict[object, dict[str, list[bool]]] = defaultdict(dict)
    columns = {name: file.label_columns.get(name, name) for name in scored}
    for name, results in scored.items():
        # Two wordings may name their options differently, so a label is known by where it first appears.
        numbers: dict[str, int] = {}
        labels = tuple((each.case.id, numbers.setdefault(str(each.expected), len(numbers))) for each in results)
        wordings[columns[name], labels][name] = [each.passed for each in results]
    return [rank_wordings(columns[next(iter(passed))], passed) for passed in wordings.values() if len(passed) > 1]
