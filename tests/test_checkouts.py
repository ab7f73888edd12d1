"""A tool call uses the checkout that the agent is in, and the folders that its client has added."""

import json
import time

import pytest

from jev_plugin.privacy.checkouts import find_checkout
from tests.support.files import add_worktree, commit_all, git, paths_sent, write_files
from tests.support.mcp_client import HANDSHAKES, MODERN, ToolError
from tests.support.samples import REFUND, write_tickets

ASKED = {"q": REFUND}
both_eras = pytest.mark.parametrize("version", [MODERN, HANDSHAKES[0]])


@pytest.fixture
def worktree(project, tmp_path):
    write_files(project, {"src/shared.txt": "in both"})
    commit_all(project)
    folder = add_worktree(project, tmp_path / "apart")
    write_files(project, {"main.md": "in the main checkout"})
    write_files(folder, {"apart.md": "in the worktree"})
    return folder


def _call_from(cwd, server, tool, **arguments):
    server.call("hook_note_cwd", cwd=str(cwd), tool_use_id="toolu_1")
    return server.call_as("toolu_1", tool, **arguments)


def test_a_checkout_is_found_from_any_of_its_folders(project, worktree, tmp_path):
    linked = find_checkout(worktree / "src")
    assert linked.top == worktree
    assert linked.main == project
    assert linked.common_dir == project / ".git"
    assert find_checkout(project / "src").main == project
    assert find_checkout(tmp_path) is None


@pytest.mark.parametrize("text", ["", "gitdir:", "gitdir: gone", "gitdir: a\0b", "not a pointer"])
def test_a_broken_git_file_is_no_checkout(project, text):
    write_files(project, {".git": text})
    assert find_checkout(project) is None


@pytest.mark.parametrize("subfolder", ["", "src"])
def test_a_map_reads_and_writes_in_the_agents_worktree(serve, api, project, worktree, subfolder):
    _call_from(worktree / subfolder, serve(), "jev_map", source="*.md", questions=ASKED, out="out.csv")
    assert paths_sent(api) == ["apart.md"]
    assert (worktree / "out.csv").exists()
    assert not (project / "out.csv").exists()


def test_agents_that_share_a_server_each_get_their_own_checkout(serve, api, project, worktree):
    server = serve()
    server.call("hook_note_cwd", cwd=str(worktree), tool_use_id="isolated")
    server.call("hook_note_cwd", cwd=str(project), tool_use_id="lead")
    server.call_as("isolated", "jev_map", source="*.md", questions=ASKED)
    assert paths_sent(api) == ["apart.md"]
    server.call_as("lead", "jev_map", source="*.md", questions=ASKED)
    assert paths_sent(api) == ["apart.md", "main.md"]


def test_a_set_is_read_from_the_worktree(serve, worktree):
    write_files(worktree, {".jev/questions/new.yaml": json.dumps({"questions": ASKED})})
    assert "q" in _call_from(worktree, serve(), "jev_ask", state="a refund", set="new")["answers"]


def test_an_export_reads_the_checkout_that_the_run_read(serve, project, worktree):
    write_tickets(worktree / "tickets.csv", 3)
    server = serve()
    run = _call_from(worktree, server, "jev_map", source="tickets.csv", questions=ASKED)
    _call_from(project, server, "jev_results", run_id=run["run_id"], out="out.csv")
    assert len((project / "out.csv").read_text(encoding="utf-8").splitlines()) == 4


def test_the_main_checkout_can_still_be_named_from_a_worktree(serve, api, project, worktree):
    _call_from(worktree, serve(), "jev_map", source=str(project / "main.md"), questions=ASKED)
    assert paths_sent(api) == [f"{project}/main.md"]


@pytest.mark.parametrize("place", ["project/src", "project/vendored", "unrelated", "gone"])
def test_any_other_cwd_leaves_relative_paths_as_they_are(serve, api, worktree, tmp_path, place):
    for repository in ("project/vendored", "unrelated"):
        write_files(tmp_path / repository, {"other.md": "in another repository"})
        git(tmp_path / repository, "init", "-q")
    _call_from(tmp_path / place, serve(), "jev_map", source="*.md", questions=ASKED)
    assert paths_sent(api) == ["main.md"]


def test_a_worktree_of_a_repository_inside_the_project_is_followed(serve, api, project):
    write_files(project, {"outer.md": "outside", "app/inner.md": "inside"})
    commit_all(project / "app")
    folder = add_worktree(project / "app", project / "app/.claude/worktrees/fix")
    _call_from(folder, serve(), "jev_map", source="*.md", questions=ASKED)
    assert paths_sent(api) == ["inner.md"]


def test_the_read_hook_knows_the_worktree(serve, worktree):
    large = write_tickets(worktree / "large.csv", 2000)
    assert "jev_map" in serve().call("hook_large_read", path=str(large), session="s", cwd=str(worktree))


@both_eras
def test_without_a_hook_the_first_root_gives_the_checkout(serve, api, project, worktree, version):
    server = serve(version, roots=[project, worktree])
    server.call_as("toolu_1", "jev_map", source="*.md", questions=ASKED)
    assert paths_sent(api) == ["main.md"]
    server.roots = [worktree]
    server.call_as("toolu_2", "jev_map", source="*.md", questions=ASKED)
    assert paths_sent(api) == ["apart.md", "main.md"]


@both_eras
def test_the_hook_outranks_the_roots(serve, api, project, worktree, version):
    _call_from(worktree, serve(version, roots=[project]), "jev_map", source="*.md", questions=ASKED)
    assert paths_sent(api) == ["apart.md"]


@both_eras
def test_an_added_folder_is_allowed_while_the_client_lists_it(serve, project, tmp_path, version):
    added = tmp_path / "100% données"
    write_files(added, {"note.md": "a refund"})
    server = serve(version, roots=[project, added])
    server.call_as("toolu_1", "jev_map", source=str(added), questions=ASKED, out=str(added / "out.csv"))
    assert (added / "out.csv").exists()
    server.roots = [project]
    with pytest.raises(ToolError, match="outside the project"):
        server.call_as("toolu_2", "jev_map", source=str(added), questions=ASKED)


@both_eras
@pytest.mark.parametrize("start", ["user", "elsewhere"])
def test_a_server_that_is_started_outside_the_project_takes_its_first_root(
    serve, api, project, tmp_path, monkeypatch, version, start
):
    write_files(tmp_path, {"project/note.md": "a refund", f"{start}/other.md": "not the project's"})
    with monkeypatch.context() as patch:
        patch.chdir(tmp_path / start)
        server = serve(version, roots=[project])
    call_id = server.call_as("toolu_1", "jev_ask", state="a refund", questions=ASKED)["bridge"]["call_id"]
    server.roots = [tmp_path / "user", project]
    run = server.call_as("toolu_2", "jev_map", source="*.md", questions=ASKED)
    assert server.call_as("toolu_4", "jev_results", run_id=run["run_id"])["total"] == 1
    assert call_id in [call["id"] for call in serve().call("jev_history")["calls"]]
    assert api.received[-1][1]["state"]["item"]["path"] == "note.md"
    with pytest.raises(ToolError, match="outside the project"):
        server.call_as("toolu_3", "jev_map", source=str(tmp_path / start / "other.md"), questions=ASKED)


def test_a_root_does_not_open_the_home_folder(serve, project, home):
    write_files(home.parent, {"diary.md": "private"})
    with pytest.raises(ToolError, match="outside the project"):
        serve(roots=[project, home.parent]).call("jev_map", source="~/diary.md", questions=ASKED)


@both_eras
def test_roots_are_asked_for_only_when_declared_and_a_path_is_given(serve, project, worktree, version):
    declaring, plain = serve(version, roots=[project], CLAUDE_PROJECT_DIR=str(project)), serve(version)
    declaring.call_as("toolu_1", "jev_ask", state="a refund", questions=ASKED)
    declaring.call_as("toolu_2", "jev_map", items=["a refund"], questions=ASKED)
    plain.call_as("toolu_3", "jev_map", source="main.md", questions=ASKED)
    assert declaring.roots_requests == 0
    assert plain.roots_requests == 0


@both_eras
def test_a_client_that_never_lists_its_roots_is_still_served(serve, project, worktree, version):
    server = serve(version, roots=[project])
    server.answers_roots = False
    started = time.monotonic()
    for number in range(10):
        assert server.call_as(str(number), "jev_map", source="main.md", questions=ASKED)["status"] == "complete"
    assert time.monotonic() - started < 15


@pytest.mark.parametrize("place", [".claude/worktrees/fix", ".worktrees/fix"])
def test_a_glob_leaves_out_the_copies_in_worktrees_unless_it_starts_there(jev, api, project, place):
    write_files(project, {"note.md": "a refund"})
    commit_all(project)
    add_worktree(project, project / place)
    jev.map("**/*.md", ASKED)
    assert paths_sent(api) == ["note.md"]
    jev.map(place.replace("fix", "*/*.md"), ASKED)
    assert paths_sent(api) == [f"{place}/note.md", "note.md"]
