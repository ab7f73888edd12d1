"""Secrets that only other lines reveal, in hunks and in logs."""

import base64
import json
import random

import pytest

from jev_plugin.config.settings import Settings
from jev_plugin.model.items import SourceSpec
from jev_plugin.privacy.masking import Masker
from jev_plugin.privacy.workspace import Workspace
from jev_plugin.sources.source import Source
from tests.support.files import commit_all, git, write_files

SECRET = "c3dvcmRmaXNoOTk4ODc3"
KEY_LINES = [base64.b64encode(random.Random(seed).randbytes(48)).decode() for seed in range(25)]
KEY = "\n".join(['KEY = """-----BEGIN RSA ' + "PRIVATE KEY-----", *KEY_LINES, '-----END RSA PRIVATE KEY-----"""\n'])


def numbered(line, count=30):
    return "".join(line.format(number) + "\n" for number in range(count))


LONG = {
    "s.yaml": "kind: Secret\ndata:\n" + numbered("  k{}: YQ==") + f"  conn: {SECRET}\n",
    "kubectl.yaml": f"data:\n  conn: {SECRET}\n" + numbered("  k{}: YQ==") + "kind: Secret\n",
    "t.md": "| user | password |\n|---|---|\n" + numbered("| u{} | - |") + f"| bob | {SECRET} |\n",
    "u.csv": "user,password\n" + numbered("u{},") + f"bob,{SECRET}\n",
    "old.patch": "--- a/.env\n+++ b/.env\n@@ -0,0 +1,31 @@\n" + numbered("+A{}=1") + f"+THING={SECRET}\n",
}
SHORT = {
    "env.yaml": f"env:\n  - name: DB_PASSWORD\n    value: {SECRET}\n",
    "env.json": f'{{\n  "name": "DB_PASSWORD",\n  "value": "{SECRET}"\n}}\n',
    "block.yaml": f"password: |\n  {SECRET}\n",
}
FILES = LONG | SHORT


def source(project, name, unit="auto"):
    return Source(Workspace(project, Settings.load(), confined=True), SourceSpec([name], unit=unit), Masker(), 8000)


def parts(project, name, unit="auto"):
    return [part for batch in source(project, name, unit).items() for item in batch for part in item.parts]


def sent(project, name, unit="auto"):
    return "\n".join(part.text for part in parts(project, name, unit))


def diffs(project, name):
    return [json.loads(part.text)["diff"] for part in parts(project, name)]


def change(project, name, old, new, how):
    """Gives the name of a source that holds the change."""
    write_files(project, {name: old})
    commit_all(project)
    write_files(project, {name: new})
    if how == "git":
        return "git:changes"
    write_files(project, {"saved.diff": git(project, "diff")})
    if how == "saved, without the file":
        (project / name).unlink()
    return "saved.diff"


everywhere = pytest.mark.parametrize("how", ["git", "saved", "saved, without the file"])


@pytest.fixture(autouse=True)
def repo(project):
    git(project, "init", "-q")


@everywhere
@pytest.mark.parametrize("name", FILES)
@pytest.mark.parametrize("edit", ["add", "remove", "replace"])
def test_a_hunk_hides_what_its_file_hides(project, name, edit, how):
    text = FILES[name]
    old, new = {"add": ("", text), "remove": (text, ""), "replace": (text, text.replace(SECRET, SECRET[:-1]))}[edit]
    changed = change(project, name, old, new, how)
    assert SECRET[:-1] not in sent(project, changed)
    assert SECRET[:-1] not in str([record.content for record in source(project, changed).records()])


@everywhere
@pytest.mark.parametrize("edited", [KEY_LINES[12], "first", "last"])
def test_no_line_of_a_private_key_is_sent_even_as_a_heading(project, edited, how):
    old = KEY + "  first\n" + "\n" * 9 + "  last\n"
    text = sent(project, change(project, "k.py", old, old.replace(edited, edited[::-1]), how))
    assert "[private key" in text
    assert not [line for line in [*KEY_LINES, edited[::-1] * 40] if line[:40] in text]


def test_masks_keep_the_prefixes_and_an_export_keeps_the_text(project):
    old = SHORT["block.yaml"]
    changed = change(project, "a.yaml", old, old.replace(SECRET, "swordfish99"), "git")
    assert diffs(project, changed) == ["@@ -1,2 +1,2 @@\n password: |\n-  [password 1]\n+  [password 2]\n"]
    assert SECRET in str(list(source(project, changed).values()))


@pytest.mark.parametrize("how", ["git", "saved"])
@pytest.mark.parametrize("name", LONG)
def test_a_hunk_that_only_looks_like_those_is_sent_as_it_is(project, name, how):
    old = LONG[name].replace("Secret", "ConfigMap").replace("password", "checksum").replace(".env", "a.py")
    changed = change(project, name, old, old.replace(SECRET, SECRET[:-1]), how)
    assert diffs(project, changed) == [
        value["diff"] for batch in source(project, changed).values() for _, value in batch
    ]


@pytest.mark.parametrize("unit", ["line", "event"])
@pytest.mark.parametrize("name", ["s.yaml", "kubectl.yaml", "t.md", *SHORT])
@pytest.mark.parametrize("lines_before", [1, 1020, 1023])  # the last two put it across the end of a batch
def test_a_log_hides_what_is_pasted_in_it(project, name, unit, lines_before):
    write_files(project, {"a.log": "2024-01-01 10:00:00 INFO served\n" * lines_before + FILES[name]})
    assert SECRET not in sent(project, "a.log", unit)


def test_a_table_is_masked_however_long_it_is(project):
    write_files(project, {"a.log": "| user | password |\n" + numbered(f"| u{{}} | {SECRET} |", 4000)})
    assert SECRET not in sent(project, "a.log", "line")


def test_a_line_that_shows_its_own_secret_keeps_its_mask(project):
    write_files(project, {"a.log": f"kind: Secret\ndata:\n  conn: {SECRET}\n  password: swordfish99\n"})
    assert parts(project, "a.log", "line")[-1].text == '"password: [password 1]"'


def test_changes_include_staged_work_that_the_working_tree_has_undone(project):
    old = numbered("line {}")
    kept = old.replace("line 2\n", "kept\n")
    change(project, "a.py", old, kept.replace("line 25\n", "undone\n"), "git")
    git(project, "add", "a.py")
    write_files(project, {"a.py": kept})
    first, second = diffs(project, "git:changes")
    assert "+kept" in first
    assert "+undone" in second
    write_files(project, {"a.py": old})
    assert diffs(project, "git:changes") == [first, second]


def test_each_part_of_a_large_hunk_names_its_own_lines(project):
    changed = change(project, "a.py", numbered("old {}", 50), numbered("value_{} = compute()", 5000), "git")
    found = parts(project, changed)
    assert len(found) > 1
    for part in found:
        added = [line for line in json.loads(part.text)["diff"].split("\n") if line.startswith("+")]
        first, last = (int(line.split()[0].removeprefix("+value_")) + 1 for line in (added[0], added[-1]))
        assert part.ref == f"a.py:{first}-{last}"
