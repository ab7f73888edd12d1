"""The few words that stand for an item in a listing."""

import re
from typing import Any

from jev_plugin.errors import shortened
from jev_plugin.jsontext import as_text
from jev_plugin.model.code_excerpts import telling_part
from jev_plugin.model.fields import folded
from jev_plugin.model.items import halves_of_ref, pair_ref
from jev_plugin.model.log_excerpts import log_excerpt

_KEYS_OF_CODE = (["path", "text"], ["path", "name", "text"])


def excerpt(content: Any, length: int, ref: str, unit: str) -> str:
    if unit == "pair":
        return _excerpt_of_pair(content, length, ref)
    if unit in ("line", "event") and isinstance(content, str):
        return log_excerpt(content, length)
    return _excerpt_of_value(content, length, ref)


def without_id(content: Any) -> Any:
    """Unless the id is all that there is."""
    if not isinstance(content, dict):
        return content
    return {name: cell for name, cell in content.items() if folded(name) != "id"} or content


def _excerpt_of_value(content: Any, length: int, ref: str) -> str:
    if isinstance(content, dict) and content.keys() == {"path", "diff"}:
        changed_lines = re.findall(r"^[-+].*", as_text(content["diff"]), re.MULTILINE)
        content = " ".join(changed_lines) or content
    if isinstance(content, dict) and content.keys() == {"message", "paths"}:
        content = content["message"]
    if isinstance(content, dict):
        # The ref of a file names its path already, and the longest cell says most about a row.
        is_file = list(content) in _KEYS_OF_CODE and content["path"] in (ref, ref.rpartition(":")[0])
        cells = [telling_part(as_text(content["text"]))] if is_file else list(map(as_text, content.values()))
        content = " | ".join(sorted(filter(None, cells), key=len, reverse=True))
    return shortened(as_text(content), length)


def _excerpt_of_pair(content: Any, length: int, ref: str) -> str:
    halves = zip((without_id(content.get(side)) for side in ("left", "right")), halves_of_ref(ref), strict=True)
    return pair_ref(*(_excerpt_of_value(half, max(length // 2, 1), its_ref) for half, its_ref in halves))
