"""The commits of a range, newest first, each with the paths that it changed."""

from collections.abc import Iterator

from jev_plugin.errors import invalid
from jev_plugin.model.items import MAX_ITEMS, check_item_count
from jev_plugin.sources.git.patches import in_utf8
from jev_plugin.sources.git.repository import Repository
from jev_plugin.sources.git.revisions import FETCH_MORE, Range, recorded_parent
from jev_plugin.sources.readers.commits import Commit
from jev_plugin.sources.readers.diffs import SHORT_HASH

_FIELDS = ("%H", "%P", "%h", "%an", "%aI", "%B")


def commits_in(repository: Repository, revisions: Range, encoding: str | None) -> Iterator[Commit]:
    """Their paths are git's own. A merge's are those that it changed on the branch that it was made on."""
    git = repository.git
    output = git.run(
        "rev-list",
        f"--max-count={MAX_ITEMS + 1}",
        f"--abbrev={SHORT_HASH}",
        "--encoding=UTF-8",
        "--format=" + "".join(f"%x00{field}" for field in _FIELDS) + "%x00",
        revisions.right,
        *([f"^{revisions.left}"] if revisions.left else []),
        "--",
    )
    fields = [in_utf8(field, encoding).decode() for field in output.split(b"\0")]
    step = len(_FIELDS) + 1  # git puts a line of its own before each commit
    rows = [fields[start : start + len(_FIELDS)] for start in range(1, len(fields), step)]
    check_item_count(len(rows))
    paths = _changed_paths(repository, [f"{commit} {parents.partition(' ')[0]}" for commit, parents, *_ in rows])
    for commit, parents, short_hash, author, date, message in rows:
        is_at_edge = repository.is_shallow and not parents and recorded_parent(repository, commit)
        if is_at_edge and revisions.left:
            raise invalid(f"{git.source} reaches further back than this shallow clone. {FETCH_MORE}")
        if repository.pathspecs and commit not in paths:
            continue  # its message is about what may not be read
        if is_at_edge:
            yield Commit(
                short_hash, author, date, "", [], skipped="its parent is not in this shallow clone; fetch more"
            )
        else:
            yield Commit(short_hash, author, date, message.strip(), paths.get(commit, []))


def _changed_paths(repository: Repository, pairs: list[str]) -> dict[str, list[str]]:
    """Each pair is a commit and its first parent. A commit that changes nothing is left out."""
    options = ("--stdin", "-r", "--root", "--raw", "-z", "--no-renames", "--ignore-submodules=dirty")
    asked = "".join(f"{pair.strip()}\n" for pair in pairs).encode()
    fields = iter(repository.git.names("diff-tree", *options, "--", *repository.pathspecs, stdin=asked))
    by_commit: dict[str, list[str]] = {}
    paths: list[str] = []
    for field in fields:
        if field.startswith(":"):  # the modes and hashes that come before a path
            paths.append(next(fields))
        else:
            paths = by_commit[field] = []
    return by_commit
