"""Has one text judged for all the items that differ only in times, ids and measurements."""

import json
from collections import Counter

from jev_plugin.jsontext import digest
from jev_plugin.model.log_groups import group_key
from jev_plugin.model.results import ListedItem
from jev_plugin.model.subsets import Subset
from jev_plugin.results.excerpts import excerpt
from jev_plugin.runs.prepared import NO_TEXT, Prepared

_EXCERPT = 160


def group_items(prepared: Prepared, items: Subset) -> None:
    """Each of `items` then points to the text of its group's first. An item that is judged in chunks stays alone."""
    texts, text_at = prepared.texts, prepared.text_at
    distinct = dict.fromkeys(text_at[position] for position in items if text_at[position] != NO_TEXT)
    first_with_key: dict[bytes, int] = {}
    first_of: dict[int, int] = {NO_TEXT: NO_TEXT}
    for numbers in texts.in_groups(distinct):
        for number, text in zip(numbers, texts.read(numbers), strict=True):
            key = group_key(json.loads(text) if text.startswith('"') else text)
            first_of[number] = first_with_key.setdefault(digest(key), number)
    for position in items:
        text_at[position] = first_of[text_at[position]]


def commonest_groups(prepared: Prepared, items: Subset, top: int, unit: str) -> list[ListedItem]:
    """Each as its first item."""
    sizes = Counter(map(prepared.text_at.__getitem__, items))
    del sizes[NO_TEXT]
    first_position = {prepared.text_at[position]: position for position in reversed(list(items))}
    groups = []
    for text, count in sizes.most_common(top):
        ref, content = prepared.refs[first_position[text]], json.loads(prepared.texts.read([text])[0])
        groups.append(ListedItem(ref, count=count, excerpt=excerpt(content, _EXCERPT, ref, unit)))
    return groups
