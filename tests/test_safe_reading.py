import json
import os

import pytest

from tests.support.files import paths_sent, skipped_by_reason, write_files
from tests.support.mcp_client import ToolError
from tests.support.samples import REFUND
from tests.support.session import refused

ASKED = {"q": REFUND}


def test_a_glob_skips_and_reports_credentials_ignored_and_binary_files(jev, api, project):
    secrets = [".env.local", "deploy/.aws/config", "deploy/site.pem", "id_rsa"]
    names = [*secrets, "src/credentials.py", "src/debug.log", "build/made.py", ".git/config"]
    write_files(project, dict.fromkeys(names, "some text") | {".gitignore": "build/\n*.log\n"})
    (project / "logo.png").write_bytes(b"\x89PNG\r\n\x1a\n" + bytes(range(256)))
    run = jev.map("**/*", ASKED)
    assert paths_sent(api) == [".gitignore", "src/credentials.py"]
    assert skipped_by_reason(run) == {
        "credential file": secrets,
        "git-ignored": ["src/debug.log"],
        "binary": ["logo.png"],
    }
    assert jev.map("build/made.py", ASKED)["counts"]["judged"] == 1
    with refused("validation", "never sent"):
        jev.map(".env.local", ASKED)


def test_nothing_outside_the_project_is_read_or_written_until_it_is_allowed(jev, api, project, tmp_path):
    outside = (tmp_path / "outside").resolve()
    write_files(outside, {"notes.md": "private"})
    write_files(project, {"own.md": "fine"})
    (project / "link.md").symlink_to(outside / "notes.md")
    (project / "door").symlink_to(outside)
    for source in ("../outside/notes.md", str(outside), "link.md", "door/*.md"):
        with refused("validation", f"JEV_ALLOWED_DIRS={outside}"):
            jev.map(source, ASKED)
    with refused("validation", "outside the project"):
        jev.map("own.md", ASKED, out="door/out.csv")
    assert jev.map(".", ASKED)["counts"]["skipped"] == 2
    assert paths_sent(api) == ["own.md"]
    jev.restart(JEV_ALLOWED_DIRS=outside)
    assert jev.map("link.md", ASKED)["counts"]["judged"] == 1


def test_a_link_does_not_disguise_a_credential_file(jev, project):
    write_files(project, {".env": "A=1"})
    (project / "harmless.md").symlink_to(project / ".env")
    with refused("validation", "credential file"):
        jev.map("harmless.md", ASKED)


def test_the_home_folder_is_not_a_project(jev, home):
    write_files(home.parent, {"diary.md": "private"})
    jev.restart(CLAUDE_PROJECT_DIR=home.parent)
    with refused("validation", "home or root folder"):
        jev.map("diary.md", ASKED)


@pytest.mark.parametrize("rule", ["Read(./hr/**)", "Read(hr/pay.md)", "Read(/HR)", "Read(pay.*)"])
def test_what_claude_code_denies_to_read_is_never_sent(jev, api, project, rule):
    deny = json.dumps({"permissions": {"deny": [rule, "Bash(rm *)"]}})
    write_files(project, {".claude/settings.json": deny, "hr/pay.md": "salaries", "open.md": "fine"})
    assert skipped_by_reason(jev.map("**/*.md", ASKED)) == {"denied by Claude Code settings": ["hr/pay.md"]}
    with refused("validation", "denied"):
        jev.map("hr/pay.md", ASKED)
    assert paths_sent(api) == ["open.md"]


def test_a_credential_file_inside_a_diff_is_never_sent(jev, api, project):
    hunks = (f"--- a/{name}\n+++ b/{name}\n@@ -1 +1 @@\n-old\n+new\n" for name in ("app/.env", "app/main.py"))
    write_files(project, {"change.diff": "".join(hunks)})
    assert skipped_by_reason(jev.map("change.diff", ASKED)) == {"credential file": ["app/.env:1-1"]}
    assert paths_sent(api) == ["app/main.py"]


@pytest.mark.parametrize("unit", ["line", "chunk", "file"])
def test_a_private_key_is_masked_before_the_text_is_split(jev, api, project, unit):
    body = ["MIIEvQIBADANBgkqhkiG9w0BAQEFAASC" * 2] * 40
    lines = ["before", "-----BEGIN " + "PRIVATE KEY-----", *body, "-----END PRIVATE KEY-----", "after"]
    write_files(project, {"dump.log": "\n".join(lines)})
    assert jev.map("dump.log", ASKED, unit=unit)["masked"] == {"private key": 1}
    assert "MIIEvQ" not in json.dumps([body for _, body in api.received])


def test_a_diff_or_a_table_that_a_glob_finds_gives_away_no_more_than_when_it_is_named(jev, api, project):
    diff = "diff --git i/.env w/.env\n--- i/.env\n+++ w/.env\n@@ -1 +1 @@\n-old\n+new\n"
    write_files(project, {"change.diff": diff, "saved.txt": diff, "users.csv": "name,password\nann,Tr0ub4dor\n"})
    assert jev.map(".", ASKED)["counts"]["skipped"] == 3
    assert jev.map(".", ASKED, unit="line")["counts"]["skipped"] == 3
    assert api.totals.requests == 0
    assert jev.map("users.csv", ASKED)["masked"] == {"password": 1}


CREDENTIAL_FILES = """
    secrets.prod.yaml prod.secrets.yml app-secrets.json secrets-staging.toml db_credentials.ini aws-credentials
    secrets.properties secrets.yaml.bak secrets.json.gz credentials.yml.enc secrets.local.txt terraform.tfvars.json
    prod.auto.tfvars terraform.tfstate.1700000000.backup terraform.tfstate.d/dev/notes secrets/db_password.txt
    secrets/stripe .secrets/prod/mail.json credentials/ci.yaml secrets/exports.sh db_password.txt api_key.txt
    passwords.csv token.json ci_accessKeys.csv .vault_pass prod.env.local app.env~ site.pem.old id_rsa_work
    id_ed25519.1 ssh_host_rsa_key prod.kubeconfig office.ovpn .my.cnf .s3cfg .bash_history
    shop-firebase-adminsdk-x1.json .config/gh/hosts.yml .config/gcloud/access_tokens.db
"""
ORDINARY_FILES = """
    credentials.py secrets.ts secrets.test.ts secrets.md secrets/__init__.py secrets/vault/client.go secrets/README.md
    secrets/package.json credentials/Provider.java pkg/gcloud/client.go secret-santa.csv trade_secrets.csv
    secrets.schema.json secretary.json reset_password.txt password_reset.txt tokens.json tokenizer.json keys.json
    main.tf tfstate.go id_rsa.pub id_rsa_test.go config.env.ts environment.yml app.log.1 keyboard.txt
"""


def test_credential_files_are_withheld_and_source_with_a_like_name_is_not(jev, api, project):
    write_files(project, {name: f"text of {name}" for name in (CREDENTIAL_FILES + ORDINARY_FILES).split()})
    jev.map(".", ASKED)
    assert paths_sent(api) == sorted(ORDINARY_FILES.split())


def test_the_project_id_and_drafts_are_passed_over_in_silence(jev, api, project):
    write_files(project, {".jev/project-id": "1234", ".1a2b.jev-draft": "half", "docs/project-id": "fine"})
    assert jev.map(".", ASKED)["counts"]["skipped"] == 0
    assert paths_sent(api) == ["docs/project-id"]


@pytest.mark.parametrize("start", ["//", "\\\\", "/\\", "\\\\?\\UNC\\", "\\??\\UNC\\"])
def test_a_network_path_is_refused_by_its_text(serve, project, start):
    write_files(project, {"a.md": "fine", "set.yaml": json.dumps({"questions": ASKED})})
    share = start + project.as_posix().lstrip("/")  # with `//`, a POSIX system would find the project itself
    server = serve()
    for tool, arguments in [
        ("jev_map", {"source": f"{share}/a.md", "questions": ASKED}),
        ("jev_map", {"source": ["a.md", f"{share}/*.md"], "questions": ASKED}),
        ("jev_map", {"source": "a.md", "questions": ASKED, "out": f"{share}/out.csv"}),
        ("jev_ask", {"state": "text", "set": f"{share}/set.yaml"}),
        ("jev_eval", {"cases": f"{share}/cases.jsonl"}),
    ]:
        with pytest.raises(ToolError, match="network path"):
            server.call(tool, **arguments)


@pytest.mark.parametrize("name", ["a.md", "*.md", "book.xlsx#Sheet", ""])
def test_a_network_path_is_not_even_looked_up(jev, project, monkeypatch, name):
    looked_up = []

    def recording(function):
        def record(path, *more, **options):
            looked_up.append(str(path))
            return function(path, *more, **options)

        return record

    for function in (os.stat, os.lstat, os.scandir):
        monkeypatch.setattr(os, function.__name__, recording(function))
    with refused("validation", "network path"):
        jev.map(f"/{project}/{name}", ASKED)
    assert [path for path in looked_up if path.startswith("//")] == []


def test_a_network_folder_is_read_once_the_user_allows_it(jev, project, tmp_path):
    write_files(tmp_path, {"share/a.md": "fine"})
    share = f"/{tmp_path.resolve()}/share"
    jev.restart(JEV_ALLOWED_DIRS=share)
    assert jev.map(f"{share}/a.md", ASKED)["counts"]["judged"] == 1
    with refused("validation", "network path"):
        jev.map(f"{share}/../project/a.md", ASKED)
