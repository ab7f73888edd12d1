import json

import pytest

from tests.support.samples import REFUND
from tests.support.session import refused

ASKED = {"q": REFUND}


def _write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text, encoding="utf-8")


def _paths_sent(api):
    return sorted(body["state"]["item"]["path"] for _, body in api.received)


def _skipped(run):
    return {group["reason"]: group["refs"] for group in run["skipped"]}


def test_a_glob_skips_and_reports_credentials_ignored_and_binary_files(jev, api, project):
    secrets = [".env.local", "deploy/.aws/config", "deploy/site.pem", "id_rsa"]
    names = [*secrets, "src/credentials.py", "src/debug.log", "build/made.py", ".git/config"]
    _write(project, dict.fromkeys(names, "some text") | {".gitignore": "build/\n*.log\n"})
    (project / "logo.png").write_bytes(b"\x89PNG\r\n\x1a\n" + bytes(range(256)))
    run = jev.map("**/*", ASKED)
    assert _paths_sent(api) == [".gitignore", "src/credentials.py"]
    assert _skipped(run) == {"credential file": secrets, "git-ignored": ["src/debug.log"], "binary": ["logo.png"]}
    assert jev.map("build/made.py", ASKED)["counts"]["judged"] == 1
    with refused("validation", "never sent"):
        jev.map(".env.local", ASKED)


def test_nothing_outside_the_project_is_read_or_written_until_it_is_allowed(jev, api, project, tmp_path):
    outside = (tmp_path / "outside").resolve()
    _write(outside, {"notes.md": "private"})
    _write(project, {"own.md": "fine"})
    (project / "link.md").symlink_to(outside / "notes.md")
    (project / "door").symlink_to(outside)
    for source in ("../outside/notes.md", str(outside), "link.md", "door/*.md"):
        with refused("validation", f"JEV_ALLOWED_DIRS={outside}"):
            jev.map(source, ASKED)
    with refused("validation", "outside the project"):
        jev.map("own.md", ASKED, out="door/out.csv")
    assert jev.map(".", ASKED)["counts"]["skipped"] == 2
    assert _paths_sent(api) == ["own.md"]
    jev.restart(JEV_ALLOWED_DIRS=outside)
    assert jev.map("link.md", ASKED)["counts"]["judged"] == 1


def test_a_link_does_not_disguise_a_credential_file(jev, project):
    _write(project, {".env": "A=1"})
    (project / "harmless.md").symlink_to(project / ".env")
    with refused("validation", "credential file"):
        jev.map("harmless.md", ASKED)


def test_the_home_folder_is_not_a_project(jev, home):
    _write(home.parent, {"diary.md": "private"})
    jev.restart(CLAUDE_PROJECT_DIR=home.parent)
    with refused("validation", "home or root folder"):
        jev.map("diary.md", ASKED)


@pytest.mark.parametrize("rule", ["Read(./hr/**)", "Read(hr/pay.md)", "Read(/HR)", "Read(pay.*)"])
def test_what_claude_code_denies_to_read_is_never_sent(jev, api, project, rule):
    deny = json.dumps({"permissions": {"deny": [rule, "Bash(rm *)"]}})
    _write(project, {".claude/settings.json": deny, "hr/pay.md": "salaries", "open.md": "fine"})
    assert _skipped(jev.map("**/*.md", ASKED)) == {"denied by Claude Code settings": ["hr/pay.md"]}
    with refused("validation", "denied"):
        jev.map("hr/pay.md", ASKED)
    assert _paths_sent(api) == ["open.md"]


def test_a_credential_file_inside_a_diff_is_never_sent(jev, api, project):
    hunks = (f"--- a/{name}\n+++ b/{name}\n@@ -1 +1 @@\n-old\n+new\n" for name in ("app/.env", "app/main.py"))
    _write(project, {"change.diff": "".join(hunks)})
    assert _skipped(jev.map("change.diff", ASKED)) == {"credential file": ["app/.env:1-1"]}
    assert _paths_sent(api) == ["app/main.py"]


@pytest.mark.parametrize("unit", ["line", "chunk", "file"])
def test_a_private_key_is_masked_before_the_text_is_split(jev, api, project, unit):
    body = ["MIIEvQIBADANBgkqhkiG9w0BAQEFAASC" * 2] * 40
    lines = ["before", "-----BEGIN " + "PRIVATE KEY-----", *body, "-----END PRIVATE KEY-----", "after"]
    _write(project, {"dump.log": "\n".join(lines)})
    assert jev.map("dump.log", ASKED, unit=unit)["masked"] == {"private key": 1}
    assert "MIIEvQ" not in json.dumps([body for _, body in api.received])


def test_a_diff_or_a_table_that_a_glob_finds_gives_away_no_more_than_when_it_is_named(jev, api, project):
    diff = "diff --git i/.env w/.env\n--- i/.env\n+++ w/.env\n@@ -1 +1 @@\n-old\n+new\n"
    _write(project, {"change.diff": diff, "saved.txt": diff, "users.csv": "name,password\nann,Tr0ub4dor\n"})
    assert jev.map(".", ASKED)["counts"]["skipped"] == 3
    assert jev.map(".", ASKED, unit="line")["counts"]["skipped"] == 3
    assert api.totals.requests == 0
    assert jev.map("users.csv", ASKED)["masked"] == {"password": 1}
