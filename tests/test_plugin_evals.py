"""The suite in evals/, run by the real client. A scripted model proves the cases and graders, not a model's choices."""

import json
import os
import re
import shutil
import subprocess
import sys

import pytest

from tests.support.claude_code import ClaudeCode
from tests.support.installing import OUTER_ENVIRONMENT, ROOT, require

CASES = sorted(path.parent.relative_to(ROOT) for path in ROOT.glob("evals/*/*/case.yaml"))
MAP = "mcp__plugin_jev_jev__jev_map"
TEAMS = {"billing": "Charges and refunds", "shipping": "Parcels", "technical": "Bugs"}
TEAM = {"team": {"type": "choice", "instructions": "Which team should handle `item`?", "criteria": TEAMS}}
LABEL = {"source": "tickets.csv", "fields": ["text"], "questions": TEAM}

pytestmark = pytest.mark.skipif(os.name == "nt", reason="The scaffolds are shell scripts")


@pytest.fixture
def plugin(tmp_path, api):
    """A copy, with the simulator's address in place of any settings that the checkout has."""
    folder = tmp_path / "plugin"
    for name in (".claude-plugin", "commands", "evals", "examples", "hooks", "skills"):
        shutil.copytree(ROOT / name, folder / name, ignore=shutil.ignore_patterns(".env", "results"))
    (folder / ".venv").symlink_to(sys.prefix)
    settings = f"TYPESAFE_BASE_URL={api.url}\nJEV_REQUESTS_PER_S=100000\nJEV_TOKENS_PER_S=1000000000\n"
    (folder / "evals" / ".env").write_text(settings, encoding="utf-8")
    return folder


@pytest.fixture
def evaluate(plugin, tmp_path):
    pinned = next(ROOT.glob(".tools/node_modules/@anthropic-ai/claude-code-*/claude"), None)
    program = require(OUTER_ENVIRONMENT.get("JEV_TEST_CLAUDE") or pinned, "The pinned Claude Code (see .ci/run)")
    client = ClaudeCode(program, tmp_path / "user")
    client.environment["PATH"] = f"{plugin}/evals/bin:{client.environment['PATH']}"

    def run(*flags, script=()):
        """The graders that failed in each run of each case. A case that does not load makes the command fail."""
        words = ["plugin", "eval", plugin, "--trust-plugin", "--no-publish", "--ablation", "none", "--threshold", 0]
        cases = json.loads(client.run(*words, "--json", *flags, script=script)[0])["cases"]
        assert not [run["error"] for case in cases for run in case["arms"]["with"] if run["error"]]
        return {
            case["name"]: [
                {each["name"] for each in run["graders"] if not each["passed"]} for run in case["arms"]["with"]
            ]
            for case in cases
        }

    return run


def _failures(evaluate, case, *scripts):
    flags = ["--scaffold", "--allow-real-servers", "--allow-tools", "mcp__plugin_jev_jev__*", "Write"]
    script = [turn for turns in scripts for turn in turns]
    return evaluate("--case", case, "--runs", len(scripts), *flags, script=script)[case]


def _scaffold(case, folder, home):
    environment = {"PATH": os.environ["PATH"], "HOME": str(home)}
    return subprocess.run(["sh", case / "scaffold.sh"], cwd=folder, env=environment, capture_output=True, check=False)


def test_every_case_loads_and_none_passes_when_nothing_is_done(evaluate):
    failures = evaluate("--runs", 1, "--concurrency", 2)
    assert sorted(failures) == sorted(case.name for case in CASES)
    assert {case.parent.name for case in CASES} == {"should-use", "near-miss"}
    assert all(failed for (failed,) in failures.values())
    assert "the-server-is-there" in failures["three-sentences"][0]


def test_labelling_passes_with_a_map_and_fails_with_a_dry_run_and_a_whole_read(evaluate):
    right = [("Read", {"file_path": "tickets.csv", "limit": 5}), (MAP, LABEL | {"out": "sorted.csv"}), "Done."]
    wrong = [(MAP, LABEL | {"dry_run": True}), ("Read", {"file_path": "tickets.csv"}), "Done."]
    assert _failures(evaluate, "label-a-table", right, wrong) == [
        set(),
        {"maps-every-row-with-a-choice", "a-run-completes", "the-file-has-the-labels", "does-not-read-it-whole"},
    ]


def test_counting_passes_with_grep_and_fails_with_a_map_and_a_wrong_count(evaluate):
    right = [("Grep", {"pattern": ",open,", "output_mode": "count"}), "343 are open and 857 closed."]
    wrong = [(MAP, LABEL | {"limit": 3}), "340 are open and 860 closed."]
    assert _failures(evaluate, "count-by-a-column", right, wrong) == [set(), {"calls-no-jev-tool", "gives-both-counts"}]


def test_each_scaffold_makes_the_files_that_its_prompt_names(plugin, tmp_path):
    for case in CASES:
        folder = tmp_path / case.name / "cwd"
        folder.mkdir(parents=True)
        assert _scaffold(plugin / case, folder, folder.parent).returncode == 0
        prompt = re.search(
            r"prompt: >-(.*?)allowed_tools", (plugin / case / "case.yaml").read_text("utf-8"), re.DOTALL
        )[1]
        assert "jev" not in prompt.lower()
        for name in set(re.findall(r"\w+(?:\.csv|\.md|\.log|/)", prompt)) - {"sorted.csv"}:
            assert (folder / name).exists()
    table = (tmp_path / "count-by-a-column/cwd/tickets.csv").read_text("utf-8")
    assert (table.count(",open,"), table.count(",closed,")) == (343, 857)


def test_a_scaffold_leaves_a_real_home_alone(plugin, project, home):
    home.mkdir()
    assert b"not a run's own home" in _scaffold(plugin / CASES[0], project, home.parent).stderr
    assert not [*home.iterdir(), *project.iterdir()]
