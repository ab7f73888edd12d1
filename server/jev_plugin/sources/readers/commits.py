"""The commits of a `git:` source, whose document has one to a line."""

import io

import msgspec

from jev_plugin.sources.documents import Document
from jev_plugin.sources.records import Batches, Record, in_batches

_MOST_PATHS = 100


class Commit(msgspec.Struct, gc=False):
    short_hash: str
    author: str
    date: str  # when it was written, in ISO 8601
    message: str
    paths: list[str]
    skipped: str | None = None


def read_records(document: Document) -> Batches:
    commits = map(msgspec.json.Decoder(Commit).decode, io.BytesIO(document.data))
    return in_batches(map(_record, commits))


def _record(commit: Commit) -> Record:
    facts = {"commit": commit.short_hash, "author": commit.author, "date": commit.date}
    if commit.skipped:
        return Record(commit.short_hash, skipped=commit.skipped, facts=facts)
    rest = len(commit.paths) - _MOST_PATHS
    paths = commit.paths[:_MOST_PATHS] + ([f"… and {rest:,} more"] if rest > 0 else [])
    content = {"message": commit.message, "paths": paths}
    return Record(commit.short_hash, content, content, facts=facts)
