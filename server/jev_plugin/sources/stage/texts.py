"""Selects what is sent of a log's lines. A secret may span several, and each must lose its share."""

from jev_plugin.privacy.line_secrets import with_masks
from jev_plugin.privacy.masking import Masker
from jev_plugin.sources.documents import without_colour
from jev_plugin.sources.exported import EMPTY_ONCE_MASKED
from jev_plugin.sources.records import Batches, Record
from jev_plugin.sources.stage.pasted import LogLine, with_pasted_secrets

_LONGEST_KEY_LINES = 300


def without_blank_lines(batches: Batches) -> Batches:
    for lines in batches:
        yield [line for line in lines if line.value.strip()]


def with_line_content(batches: Batches, masker: Masker) -> Batches:
    """Each line is sent trimmed, without colours, and without its share of a secret that spans lines."""
    for lines in with_secrets_found(batches, masker):
        for line in lines:
            if type(line) is LogLine:
                line.content = content_of([line], masker)
            else:
                line.content = without_colour(line.content).strip()
            if not line.content:
                line.skipped = EMPTY_ONCE_MASKED
        yield lines


def with_secrets_found(batches: Batches, masker: Masker) -> Batches:
    """Private keys are masked at once. Other secrets are noted on their lines, for `content_of`."""
    return with_pasted_secrets(_without_private_keys(batches, masker))


def content_of(lines: list[Record], masker: Masker) -> str:
    """What is sent of some lines that follow each other."""
    text = without_colour("\n".join([line.content or "" for line in lines]))
    if LogLine not in map(type, lines):
        return text.strip()
    trimmed = text[: len(text) - len(text.lstrip())]
    blank_lines, indent = trimmed.count("\n"), len(trimmed.rpartition("\n")[2])
    secrets = {
        number: [secret.moved(0 if number else -indent) for secret in line.secrets]
        for number, line in enumerate(lines[blank_lines:])
        if isinstance(line, LogLine)
    }
    return with_masks(text.strip(), secrets, masker)


def _without_private_keys(batches: Batches, masker: Masker) -> Batches:
    for lines in batches:
        for line in lines:
            line.content = line.value
        if "PRIVATE KEY" in "".join([line.value for line in lines]):
            _mask_private_keys(lines, batches, masker)
        yield lines


def _mask_private_keys(lines: list[Record], later: Batches, masker: Masker) -> None:
    """Where a key runs past the end of `lines`, that list is extended from `later`."""
    start = 0
    while start < len(lines):
        end = start + 1
        if "PRIVATE KEY" in lines[start].value and "-----BEGIN" in lines[start].value:
            end = _end_of_key(lines, start, later)
            block = lines[start:end]
            masked = masker.fork().text("".join(f"{line.value}\n" for line in block))
            for line, safe in zip(block, masked.split("\n"), strict=False):
                line.content = safe
        start = end


def _end_of_key(lines: list[Record], start: int, later: Batches) -> int:
    end = start + 1
    while end - start < _LONGEST_KEY_LINES and not _closes_key(lines[end - 1].value):
        if end == len(lines):
            following = next(later, [])
            if not following:
                break
            lines += [Record(line.ref, line.value, line.value) for line in following]
        end += 1
    return end


def _closes_key(line: str) -> bool:
    return line.rfind("-----END") > line.rfind("-----BEGIN")
