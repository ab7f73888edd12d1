"""jev doctor, selftest, key set, import, clear-cache and clear-history, and the start hook."""

import getpass
import sys
from argparse import Namespace
from pathlib import Path

from jev_plugin.cli import views
from jev_plugin.cli.invocation import open_judge, run_job, show, with_judge
from jev_plugin.cli.terminal import say
from jev_plugin.config.keys import find_key, save_key
from jev_plugin.config.settings import Settings
from jev_plugin.jsontext import encode
from jev_plugin.reports.doctor import diagnose, startup_problem


def run_doctor(flags: Namespace) -> int:
    report = diagnose(open_judge)
    if flags.live and report["checks"][1]["ok"]:
        from jev_plugin.live_check import one_question

        report["checks"].append(run_job(one_question))
        report["ok"] &= report["checks"][-1]["ok"]
    show(flags, report, views.checks)
    return int(not report["ok"])


def run_selftest(flags: Namespace) -> int:
    from jev_plugin.live_check import full_check, quick_check

    report = run_job(lambda judge: full_check(judge, flags.report) if flags.report else quick_check(judge))
    show(flags, report, views.checks)
    return int(not report["ok"])


def run_key_set(_flags: Namespace) -> None:
    settings = Settings.load()
    save_key(
        settings,
        getpass.getpass(f"API key for {settings.provider} (hidden): ") if sys.stdin.isatty() else sys.stdin.read(),
    )
    say(f"Saved in {settings.env_file}. A running server uses it from its next call.")
    key = find_key(Settings.load())
    if key and key.source != str(settings.env_file):
        say(f"Note that the key from {key.source} comes first.")


def run_import(flags: Namespace) -> None:
    from jev_plugin.reports.bridge_import import import_bridge

    path = Path(flags.path).expanduser() if flags.path else None
    project = flags.project and str(Path(flags.project).expanduser().resolve())
    show(flags, with_judge(lambda judge: import_bridge(judge, path, project or judge.project)), views.plain)


def run_clear_cache(flags: Namespace) -> None:
    show(flags, {"answers_removed": with_judge(lambda judge: judge.store.cache.clear())}, views.plain)


def run_clear_history(flags: Namespace) -> int:
    if flags.reviews and not flags.yes:
        if not sys.stdin.isatty():
            flags.wrong_usage("--reviews deletes labels for good, so it needs a terminal to ask in, or --yes")
        if input(
            "Delete every review, in all projects? `jev eval export --all` saves them. [y/N] "
        ).strip().lower() not in ("y", "yes"):
            say("Nothing was deleted.", sys.stderr)
            return 1
    removed = with_judge(lambda judge: judge.store.retention.clear_history(reviews_too=flags.reviews))
    show(flags, {"calls_removed": removed, "reviews": "deleted" if flags.reviews else "kept"}, views.plain)
    return 0


def run_session_start(_flags: Namespace) -> None:
    if problem := startup_problem(open_judge):
        print(encode({"systemMessage": f"jev: {problem}"}))
