"""`!pattern` in a list of sources leaves paths out."""

import os

import pytest

from jev_plugin.errors import NothingToJudge
from tests.support.files import commit_all, git, paths_sent, write_files
from tests.support.samples import REFUND
from tests.support.session import refused

ASKED = {"q": REFUND}
NAMES = [
    "a.go",
    "a_test.go",
    "Latest.go",
    "pkg/b_test.go",
    "pkg/vendor/c.go",
    "vendor/d.go",
    "docs/vendor",
    "docs/e.md",
]
FILES = {name: f"text of {name}\n" for name in NAMES}


@pytest.mark.parametrize("source", [".", "git:changes"])
@pytest.mark.parametrize(
    "pattern",
    [
        "vendor",
        "vendor/",
        "/vendor",
        "vendor/**",
        "**/vendor/**",
        "pkg/*",
        "pkg/vendor",
        "*_test.go",
        "**/*_test.go",
        "/*.go",
        "*Test.go",
        "docs/*.md",
        "[ab]*",
    ],
)
def test_a_pattern_leaves_out_what_it_would_in_a_gitignore(jev, api, project, source, pattern):
    git(project, "init", "-q")
    write_files(project, FILES)
    run = jev.map([f"!{pattern}", source], ASKED)
    assert paths_sent(api) == sorted(git(project, "ls-files", "--others", "--exclude", pattern).splitlines())
    assert not run.get("skipped")


@pytest.mark.parametrize("pattern", ["./app/[id]", "{project}/app", "*.{{ts,js}}", "[id]", "cafe\u0301.ts"])
def test_other_ways_to_write_a_path(jev, api, project, pattern):
    write_files(project, {"app/[id]/café.ts": "page", "b.md": "kept"})
    jev.map([".", "!" + pattern.format(project=project)], ASKED)
    assert paths_sent(api) == ["b.md"]


def test_named_files_are_left_out_before_they_are_looked_at(jev, api, project):
    write_files(project, FILES | {".env": "A=1"})
    jev.map(["a.go", "!*_test.go", "a_test.go", "gone_test.go", ".env", "vendor/d.go", "!.env", "!vendor"], ASKED)
    assert paths_sent(api) == ["a.go"]


def test_a_name_is_left_out_beyond_the_project_too(cli, api, tmp_path):
    write_files(tmp_path, {"other/a.go": "kept", "other/a_test.go": "test", "other/gen/b.go": "made"})
    cli("map", "../other", "!*_test.go", "!../other/gen", "--noul", "Is it?")
    assert paths_sent(api) == [(tmp_path / "other/a.go").resolve().as_posix()]


def test_the_folders_above_the_project_are_not_matched(jev, api, project):
    write_files(project, {"a.go": "kept"})
    jev.map([".", f"!{project.name}"], ASKED)
    assert paths_sent(api) == ["a.go"]


def test_an_excluded_folder_is_not_walked(jev, project, monkeypatch):
    write_files(project, FILES)
    entered, scandir = [], os.scandir
    monkeypatch.setattr(os, "scandir", lambda folder: entered.append(str(folder)) or scandir(folder))
    jev.map(["**/*.go", "!vendor", "!pkg/**"], ASKED)
    assert [folder for folder in entered if "docs" in folder]
    assert not [folder for folder in entered if folder.endswith(("/vendor/", "/pkg/"))]


def test_the_hunks_of_a_saved_diff_are_left_out(jev, api, project):
    write_files(project, FILES)
    commit_all(project)
    write_files(project, {"all.diff": git(project, "show")})
    run = jev.map(["all.diff", "!*.go", "!vendor/"], ASKED)
    assert run["source"]["unit"] == "hunk"
    assert paths_sent(api) == ["docs/e.md", "docs/vendor"]


@pytest.mark.parametrize(("name", "unit"), [("a.txt", "line"), ("a.csv", "row")])
def test_the_unit_and_the_export_stay_the_same(jev, project, name, unit):
    write_files(project, {name: "text\nfirst one\nsecond one\n"})
    jev.map(name, ASKED, out="plain.csv")
    assert jev.map([name, "!*.md"], ASKED, out="with.csv")["source"]["unit"] == unit
    assert (project / "with.csv").read_bytes() == (project / "plain.csv").read_bytes()


def test_a_stored_run_is_read_again_with_its_patterns(jev, project):
    write_files(project, FILES)
    run = jev.map([".", "!*.go"], ASKED)
    write_files(project, {"new.go": "left out as well"})
    jev.results(run, out="out.jsonl")
    assert len((project / "out.jsonl").read_text(encoding="utf-8").splitlines()) == 2


@pytest.mark.parametrize("source", ["a.go", "vendor", "**/*.go", "vendor/*.go"])
def test_patterns_that_leave_nothing_say_so(jev, project, source):
    write_files(project, FILES)
    with pytest.raises(NothingToJudge, match="outside the ! patterns"):
        jev.map([source, "!*.go", "!vendor"], ASKED)


@pytest.mark.parametrize(
    ("source", "words"),
    [(["!vendor"], "only ! patterns"), ([".", "!"], "names nothing"), (["**/*.og", "!vendor"], "No file matches")],
)
def test_a_mistake_is_not_taken_for_an_empty_source(jev, project, source, words):
    write_files(project, FILES)
    with refused("validation", words) as caught:
        jev.map(source, ASKED)
    assert not isinstance(caught.value, NothingToJudge)
