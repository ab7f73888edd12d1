"""jev stats, history, review and ui."""

import re
from argparse import Namespace

from jev_plugin.cli import views
from jev_plugin.cli.invocation import open_judge, options_of, show, with_judge
from jev_plugin.errors import unknown
from jev_plugin.jsontext import Json
from jev_plugin.model.vocabulary import HISTORY_FILTERS
from jev_plugin.reports.usage import usage


def run_stats(flags: Namespace) -> None:
    show(flags, with_judge(lambda judge: usage(judge, flags.days)), views.usage)


def run_history(flags: Namespace) -> None:
    from jev_plugin.reports.history import HistoryQuery, history

    terms: Json = {}
    for word in flags.words:
        if re.fullmatch(r"\d{1,6}(\.\d+)?", word):
            terms["days"] = float(word)
        elif word in HISTORY_FILTERS or "-" in word:
            terms["filter" if word in HISTORY_FILTERS else "id"] = word
        else:
            flags.wrong_usage(unknown("filter", word, HISTORY_FILTERS).message)
    query = options_of(HistoryQuery, flags, **terms)
    show(
        flags,
        with_judge(lambda judge: history(judge, query, None if flags.all else judge.project)),
        views.history,
    )


def run_review(flags: Namespace) -> None:
    from jev_plugin.reports.review import review

    given = {
        name: value
        for name, value in (
            ("verdict", flags.verdict),
            ("expected", dict(flags.expected)),
            ("note", flags.note),
        )
        if value
    }
    if bool(given) == flags.withdraw:
        flags.wrong_usage("give --verdict, --expected or --note, or --withdraw alone. `jev history ID` shows the call")
    given = given or {"verdict": None}
    arguments = {"run_id": flags.id, "items": [{"ref": flags.ref, **given}]} if flags.ref else {"id": flags.id, **given}
    show(flags, with_judge(lambda judge: review(judge, arguments, flags.by)), views.reviewed)


def run_ui(flags: Namespace) -> None:
    from jev_plugin.dashboard.launcher import serve_dashboard, start_detached

    judge = open_judge()
    if flags.detach:
        print(
            start_detached(
                ["--port", str(flags.port), "--idle-minutes", str(flags.idle_minutes)] + ["--no-open"] * flags.no_open
            )
        )
    else:
        serve_dashboard(judge, flags.port, flags.idle_minutes * 60, open_browser=not flags.no_open)
