"""The user's reviews as cases, in jev-bridge's format with the author of each label added."""

import json
from collections import Counter

from jev_plugin.bulk.stored_run import StoredRun, find_call
from jev_plugin.jsontext import Json, digest, encode
from jev_plugin.judge import Judge
from jev_plugin.model.answers import decode_answers
from jev_plugin.model.items import nth_ref
from jev_plugin.model.questions import answers_to_json, questions_to_json
from jev_plugin.reports.history import iso_time
from jev_plugin.reports.review import Standing, Target
from jev_plugin.store.reviews import WHOLE_CALL


def reviewed_cases(judge: Judge, project: str | None, call_id: str | None = None) -> tuple[list[Json], Json]:
    """The lines, and a count of what they hold. A text that was reviewed twice appears once, as last reviewed."""
    store = judge.store
    only = find_call(judge, call_id)["seq"] if call_id else None
    runs: dict[int, StoredRun] = {}
    latest: dict[bytes, tuple[int, Json]] = {}
    left_out = 0
    for seq, position in store.reviews.targets(None if only else project, only):
        call = store.history.by_seq(seq)
        standing = Standing.of(store.reviews.of(seq, position))
        if not call["has_text"] or (position == WHOLE_CALL and not call["answers"]):
            left_out += 1
            continue
        if position == WHOLE_CALL:
            target, case_id = Target.of_call(judge, call), call["id"]
            answers = decode_answers(call["answers"])
            states = [store.history.state_of(call) or "null"] * len(answers)
        else:
            run = runs[seq] = runs.get(seq) or StoredRun(judge, call)
            target, (ref, answers) = Target.of_item(run, position), run.answers_at(position)
            context = {} if run.words["context"] is None else {"context": run.words["context"]}
            case_id = f"{call['id']} {ref}"
            states = [encode(context | {"item": run.content_at(position, n)}) for n in range(len(answers))]
        truths = {name: truth for name, truth in target.truth(standing).items() if truth[0] is not None}
        if not truths or standing.ts is None:
            left_out += standing.ts is not None
            continue
        # In a file that was judged in chunks, each question was decided by its own best chunk.
        state_of = dict(zip(target.questions, states, strict=True))
        for n, state in enumerate(dict.fromkeys(state_of[name] for name in truths), 1):
            own = {name: truth for name, truth in truths.items() if state_of[name] == state}
            line = {
                "id": nth_ref(case_id, n),
                "at": iso_time(call["ts"]),
                "model": call["resolved_model"],
                "verdict": target.verdict(standing) if own == truths else None,
                "note": standing.note,
                "state": json.loads(state),
                "questions": questions_to_json(target.questions),
                "answers": answers_to_json(target.questions, answers),
                "expected": {name: target.questions[name].outcomes[truth[0] or 0] for name, truth in own.items()},
                "labelled_by": {name: author for name, (_, author, _) in own.items()},
                "implied": [name for name, (_, _, is_implied) in own.items() if is_implied],
                "audit": standing.audit,
            }
            key = digest(state + encode(line["questions"]))
            if standing.ts >= latest.get(key, (0,))[0]:
                latest[key] = (standing.ts, line)
    lines = [line for _, line in latest.values()]
    counts = {
        "cases": len(lines),
        "labels_by": dict(Counter(author for line in lines for author in line["labelled_by"].values())),
        "audit_cases": sum(line["audit"] for line in lines),
        "left_out_without_text_or_label": left_out,
    }
    return lines, counts
