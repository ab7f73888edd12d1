"""`jev check`, alone and under the real pre-commit."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from tests.support.installing import GIT_IDENTITY, OUTER_ENVIRONMENT, ROOT
from tests.support.mcp_client import JEV
from tests.support.samples import TEAM

RULES = {"questions": {"prints": {"type": "noul", "instructions": "Does `item` print debug output?"}}}
CLEAN = "".join(f"line_{n} = {n}\n" for n in range(20))
FAULTY = CLEAN.replace("line_9 = 9", "print(debug, output)")


def git(*words):
    return subprocess.run(["git", *GIT_IDENTITY, *words], check=True, capture_output=True, encoding="utf-8").stdout


def save_set(project, content):
    (project / ".jev" / "questions" / "rules.yaml").write_text(yaml.safe_dump(content), encoding="utf-8")


@pytest.fixture(autouse=True)
def code(project):
    (project / ".jev" / "questions").mkdir(parents=True)
    save_set(project, RULES)
    (project / "a.py").write_text(CLEAN, encoding="utf-8")
    git("init", "-q")
    git("add", ".")
    git("commit", "-qm", "First")
    return project / "a.py"


def test_a_yes_is_printed_at_its_changed_line_and_exits_3(cli, code):
    code.write_text(FAULTY, encoding="utf-8")
    done = cli("check", "git:changes", "--set", "rules", status=3)
    assert done.stdout.startswith("a.py:10: prints (0.9")
    assert len(done.stdout.splitlines()) == 1
    assert json.loads(cli("check", "--set", "rules", "--json", status=3).stdout)["hits"][0]["ref"] == "a.py:7-13"


def test_no_yes_and_no_input_exit_0(cli, api, code):
    assert "no uncommitted changes" in cli("check", "--set", "rules").stderr
    cli("check", "-", "--set", "rules", stdin="")
    assert api.totals.requests == 0
    code.write_text(CLEAN + "more = 1\n", encoding="utf-8")
    assert cli("check", "--set", "rules").stdout == ""


def test_anything_not_judged_exits_1_and_the_hits_are_still_printed(cli, api, project, code):
    code.write_text(FAULTY, encoding="utf-8")
    (project / "b.py").write_text("forbidden = 1\n", encoding="utf-8")
    api.faults.blocked_text = "forbidden"
    done = cli("check", "--set", "rules", status=1)
    assert "a.py:10" in done.stdout
    assert "b.py" in done.stderr
    cli("check", "*.pyy", "--set", "rules", status=1)


def test_a_tuned_accept_takes_the_place_of_fail_at(cli, project, code):
    code.write_text(FAULTY, encoding="utf-8")
    cli("check", "a.py", "--set", "rules", "--fail-at", 1)
    save_set(project, RULES | {"thresholds": {"prints": {"accept": 0.9}}})
    assert cli("check", "a.py", "--set", "rules", "--fail-at", 1, status=3).stdout.startswith("a.py:1: prints")
    save_set(project, RULES | {"thresholds": {"prints": {"accept": 1}}})
    cli("check", "a.py", "--set", "rules", "--fail-at", 0.5)


def test_a_label_dismisses_a_hit(cli, code):
    code.write_text(FAULTY, encoding="utf-8")
    result = json.loads(cli("check", "a.py", "--set", "rules", "--json", status=3).stdout)
    cli("review", result["run_id"], "--ref", "a.py", "--expected", "prints=no")
    cli("check", "a.py", "--set", "rules")


def test_code_that_was_skipped_exits_1_and_a_picture_does_not(cli, project, code):
    (project / "logo.png").write_bytes(b"\x89PNG\0\0")
    cli("check", "--set", "rules")
    code.write_bytes(FAULTY.encode() + b"\0")
    assert "Not checked: a.py" in cli("check", "--set", "rules", status=1).stderr


def test_the_rules_themselves_and_a_named_credential_file_do_not_stop_a_check(cli, project):
    save_set(project, RULES | {"description": "No print of debug output"})
    cli("check", "--set", "rules")
    (project / ".env.example").write_text("A=1\n", encoding="utf-8")
    assert "credential file" in cli("check", ".env.example", "a.py", "--set", "rules").stderr


def test_a_first_push_checks_every_file(cli, code):
    code.write_text(FAULTY, encoding="utf-8")
    git("commit", "-qam", "Print")
    cli("check", "--set", "rules", status=3, PRE_COMMIT="1", PRE_COMMIT_REMOTE_NAME="origin")


def test_a_set_whose_context_is_the_changes_passes_when_there_are_none(cli, project):
    save_set(project, RULES | {"context_source": "git:changes"})
    git("commit", "-qam", "Context")
    cli("check", "a.py", "--set", "rules")
    cli("map", "a.py", "--set", "rules", "--context-source", "a.py")


def test_a_removed_tail_is_reported_at_the_files_last_line(cli, code):
    code.write_text(CLEAN + "print(debug, output)\n", encoding="utf-8")
    git("commit", "-qam", "Print")
    code.write_text(CLEAN, encoding="utf-8")
    assert cli("check", "--set", "rules", status=3).stdout.startswith("a.py:20:")


def test_a_set_without_a_noul_cannot_pass(cli, api, project):
    save_set(project, {"questions": {"team": TEAM}})
    assert "needs a noul" in cli("check", "a.py", "--set", "rules", status=1).stderr
    assert api.totals.requests == 0


def test_a_hunk_of_a_range_is_listed_and_exported_with_its_commit(jev, project, code):
    code.write_text(FAULTY, encoding="utf-8")
    git("commit", "-qam", "Print")
    commit = git("rev-parse", "--short=7", "HEAD").strip()
    (project / "log.diff").write_text(git("log", "-p", "-1"), encoding="utf-8")
    run = jev.map("log.diff", set="rules", out="out.jsonl")
    assert run["summary"]["prints"]["top"][0]["commit"] == commit
    assert json.loads((project / "out.jsonl").read_text(encoding="utf-8"))["jev_commit"] == commit
    commits = jev.map("git:HEAD", set="rules", unit="commit", where="message~print")
    assert jev.results(commits, by=["author"])["groups"][0]["key"] == {"author": "test"}


def test_the_documented_ci_step_checks_a_branch(project, code):
    recipe = yaml.safe_load((ROOT / "docs" / "ci.md").read_text(encoding="utf-8").split("```yml")[-1].split("```")[0])
    git("update-ref", "refs/remotes/origin/main", "HEAD")
    code.write_text(FAULTY, encoding="utf-8")
    git("commit", "-qam", "Print")
    environment = os.environ | {
        "GITHUB_BASE_REF": "main",
        "PATH": f"{Path(JEV).parent}{os.pathsep}{os.environ['PATH']}",
    }
    step = recipe["jobs"]["rules"]["steps"][-1]["run"]
    assert subprocess.run(["sh", "-c", step], env=environment, capture_output=True, check=False).returncode == 3


def test_pre_commit_installs_the_hooks_and_they_stop_a_commit(project, code, repository):
    revision = git("-C", str(repository), "rev-parse", "HEAD").strip()
    hooks = [{"id": "jev-check"}, {"id": "jev-check-files", "files": r"\.py$"}]
    config = {"repos": [{"repo": str(repository), "rev": revision, "hooks": hooks}]}
    (project / ".pre-commit-config.yaml").write_text(yaml.safe_dump(config), encoding="utf-8")
    git("add", ".")
    git("commit", "-qm", "Hooks")
    for_pip = {name: value for name, value in OUTER_ENVIRONMENT.items() if name.startswith("PIP_")}

    def pre_commit(*words):
        command = [sys.executable, "-m", "pre_commit", "run", *words]
        return subprocess.run(command, env=os.environ | for_pip, capture_output=True, encoding="utf-8", check=False)

    code.write_text(FAULTY, encoding="utf-8")
    git("add", ".")
    staged = pre_commit("jev-check")
    assert (staged.returncode, "a.py:10: prints" in staged.stdout) == (1, True), staged.stdout
    git("commit", "-qm", "Print")
    assert "a.py:10: prints" in pre_commit("jev-check", "--from-ref", "HEAD~1", "--to-ref", "HEAD").stdout
    assert "a.py:1: prints" in pre_commit("jev-check-files", "--all-files").stdout
    code.write_text(FAULTY + "more = 1\n", encoding="utf-8")
    git("add", ".")
    assert pre_commit("jev-check").returncode == 0
