"""What Claude Code's settings keep from the agent is kept from jev too."""

import json
import plistlib
import sys
from contextlib import nullcontext
from types import SimpleNamespace

import pytest

from tests.support.files import add_worktree, commit_all, paths_sent, write_files
from tests.support.samples import REFUND
from tests.support.session import refused

ASKED = {"q": REFUND}
SOURCES = "jev_plugin.privacy.claude_settings"


def _settings(**permissions):
    return json.dumps({"permissions": permissions})


NO_HR = _settings(deny=["Read(hr/**)"])


@pytest.fixture(autouse=True)
def notes(project):
    write_files(project, {"hr/pay.md": "salaries", "open.md": "fine"})


def test_a_file_under_an_ask_rule_is_not_sent(jev, api, cli, project):
    write_files(project, {".claude/settings.json": _settings(ask=["Read(hr/**)"])})
    assert jev.map("**/*.md", ASKED)["counts"]["skipped"] == 1
    with refused("validation", "ask rule"):
        jev.map("hr/pay.md", ASKED)
    write_files(project, {"set.json": json.dumps({"questions": ASKED})})
    assert "ask rule" in cli("map", "hr/pay.md", "--set", "set.json", status=1).stderr
    assert paths_sent(api) == ["open.md"]


@pytest.mark.parametrize("kind", ["deny", "ask"])
@pytest.mark.parametrize("rule", ["Edit(hr/**)", "Write(/hr)", "Edit(*.csv)", "Edit"])
@pytest.mark.parametrize("out", ["hr/out.csv", "door/out.csv"])
def test_out_is_not_written_against_an_edit_rule(jev, api, project, kind, rule, out):
    write_files(project, {".claude/settings.json": _settings(**{kind: [rule]})})
    (project / "door").symlink_to(project / "hr")
    with refused("validation", "Claude Code settings"):
        jev.map("open.md", ASKED, out=out)
    assert api.totals.requests == 0


def test_an_edit_rule_binds_neither_reading_nor_the_command_line(jev, cli, project):
    write_files(project, {".claude/settings.json": _settings(deny=["Edit(hr/**)"])})
    assert jev.map("hr/pay.md", ASKED, out="out.csv")["counts"]["judged"] == 1
    write_files(project, {"set.json": json.dumps({"questions": ASKED})})
    cli("map", "open.md", "--set", "set.json", "--out", "hr/out.csv")
    assert (project / "hr/out.csv").exists()


def test_a_rule_that_is_added_later_binds_the_next_call(jev, project):
    jev.map(None, ASKED, items=["a refund"], out="first.csv")
    write_files(project, {".claude/settings.json": _settings(deny=["Edit(*.csv)"])})
    with refused("validation", "Claude Code settings"):
        jev.map(None, ASKED, items=["a refund"], out="second.csv")


@pytest.mark.parametrize("place", ["apart", "project/.claude/worktrees/fix"])
@pytest.mark.parametrize("rule", ["Read(/hr/**)", "Read(./hr/pay.md)", "Read(/{project}/hr/**)"])
def test_the_main_checkouts_local_rules_bind_a_worktree(jev, api, project, tmp_path, place, rule):
    commit_all(project)
    worktree = add_worktree(project, tmp_path / place)
    write_files(project, {".claude/settings.local.json": _settings(deny=[rule.format(project=project)])})
    jev.restart(CLAUDE_PROJECT_DIR=worktree)
    jev.map("**/*.md", ASKED)
    assert paths_sent(api) == ["open.md"]


def test_a_rule_about_the_claude_folder_does_not_cover_the_worktree_in_use(jev, project):
    commit_all(project)
    worktree = add_worktree(project, project / ".claude/worktrees/fix")
    write_files(project, {".claude/settings.json": _settings(deny=["Read(.claude/**)", "Edit(/.claude/**)"])})
    jev.restart(CLAUDE_PROJECT_DIR=worktree)
    assert jev.map("open.md", ASKED, out="out.csv")["counts"]["judged"] == 1
    assert (worktree / "out.csv").exists()


def test_a_copy_in_a_worktree_is_denied_from_the_main_checkout(jev, project):
    commit_all(project)
    add_worktree(project, project / ".claude/worktrees/fix")
    write_files(project, {".claude/settings.local.json": _settings(deny=["Read(/hr/**)"])})
    with refused("validation", "denied"):
        jev.map(".claude/worktrees/fix/hr/pay.md", ASKED)


def test_the_rules_of_the_subfolder_where_the_session_began_bind_a_worktree(serve, api, project, tmp_path):
    commit_all(project)
    worktree = add_worktree(project, tmp_path / "apart")
    write_files(project, {"hr/.claude/settings.local.json": _settings(deny=["Read(/pay.md)"])})
    server = serve(roots=[worktree], CLAUDE_PROJECT_DIR=str(project / "hr"))
    server.call("jev_map", source="**/*.md", questions=ASKED)
    assert paths_sent(api) == ["open.md"]


@pytest.mark.parametrize(
    "name",
    [
        "user/.claude/settings.json",
        "user/.claude/remote-settings.json",
        "managed/managed-settings.json",
        "managed/managed-settings.d/10-hr.json",
    ],
)
def test_user_and_managed_files_count(jev, api, tmp_path, monkeypatch, name):
    monkeypatch.setattr(f"{SOURCES}.MANAGED_FOLDER", tmp_path / "managed")
    write_files(tmp_path, {name: NO_HR})
    jev.map("**/*.md", ASKED)
    assert paths_sent(api) == ["open.md"]


@pytest.mark.parametrize("subfolder", ["", "ann"])
def test_a_macos_profile_counts(jev, api, tmp_path, monkeypatch, subfolder):
    monkeypatch.setattr(f"{SOURCES}.MANAGED_PREFERENCES", tmp_path)
    monkeypatch.setattr(f"{SOURCES}.sys", SimpleNamespace(platform="darwin"))
    monkeypatch.setenv("LOGNAME", "ann")
    (tmp_path / "ann").mkdir()
    profile = plistlib.dumps(json.loads(NO_HR), fmt=plistlib.FMT_BINARY)
    (tmp_path / subfolder / "com.anthropic.claudecode.plist").write_bytes(profile)
    jev.map("**/*.md", ASKED)
    assert paths_sent(api) == ["open.md"]


@pytest.mark.parametrize("hive", ["machine", "user"])
def test_a_windows_policy_counts(jev, api, monkeypatch, hive):
    def open_key(opened, name):
        if (opened, name) != (hive, r"SOFTWARE\Policies\ClaudeCode"):
            raise FileNotFoundError
        return nullcontext({"Settings": (NO_HR, 1)})

    registry = SimpleNamespace(
        HKEY_LOCAL_MACHINE="machine", HKEY_CURRENT_USER="user", OpenKey=open_key, QueryValueEx=dict.get
    )
    monkeypatch.setitem(sys.modules, "winreg", registry)
    monkeypatch.setattr(f"{SOURCES}.sys", SimpleNamespace(platform="win32"))
    jev.map("**/*.md", ASKED)
    assert paths_sent(api) == ["open.md"]


def test_an_odd_rule_does_not_crash_or_undo_the_others(jev, api, project):
    odd = ["[z-a]", "[", "a\\", "!", "#", "[[:nope:]]", "a/[z-a]/b", "a//b", "../../..", "a\0b/c"]
    rules = [f"Read({pattern})" for pattern in [*odd, "hr/"]]
    write_files(project, {".claude/settings.json": _settings(deny=rules)})
    jev.map("**/*.md", ASKED)
    assert paths_sent(api) == ["open.md"]


@pytest.mark.parametrize("rule", ["Read", "Read(//**)", "Read(**)", "Read(./)", "Read(/)", "Read(../project/hr/*)"])
def test_a_wide_rule_is_read_widely(jev, project, rule):
    write_files(project, {".claude/settings.json": _settings(deny=[rule])})
    with refused("validation", "denied"):
        jev.map("hr/pay.md", ASKED)


def test_brackets_in_a_rule_also_match_themselves(jev, project):
    write_files(project, {".claude/settings.json": _settings(deny=["Read(app/[id]/**)"]), "app/[id]/a.md": "private"})
    with refused("validation", "denied"):
        jev.map("app/[id]/a.md", ASKED)


@pytest.mark.parametrize("text", ["{", "[]", '{"permissions": {"ask": "Read"}}', '{"permissions": {"deny": [1]}}'])
def test_settings_that_cannot_be_read_stop_every_file(jev, project, text):
    write_files(project, {".claude/settings.json": text})
    with refused("validation", "settings.json", "Repair"):
        jev.map("open.md", ASKED)
