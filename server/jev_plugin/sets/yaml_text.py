"""YAML in which every value stays the text that was typed: `no` is not false, and `1.10` is not 1.1."""

import json
import re
from typing import Any

import yaml

from jev_plugin.errors import invalid
from jev_plugin.jsontext import MAX_DEPTH
from jev_plugin.sources.documents import Document, check_size

MAX_YAML_BYTES = 2**20
_MOST_CHARACTERS = 4 * MAX_YAML_BYTES  # once aliases are expanded
_FENCE = re.compile(r"\A\s*```.*|^```\s*\Z", re.MULTILINE)
_INDENT = re.compile(r"^[ \t\u00a0]+", re.MULTILINE)


def read_json_or_yaml(document: Document) -> Any:
    text = document.text()
    try:
        return json.loads(text)
    except ValueError, RecursionError:
        check_size(f"{document.name}, which is not valid JSON,", len(document.data), MAX_YAML_BYTES)
        root = compose(text, document.name)
    return None if root is None else _Builder(document.name).build(root, 0)


def compose(text: str, name: str) -> yaml.Node | None:
    """A pasted code fence and indentation by tabs or no-break spaces are put right, without moving any line."""
    text = _INDENT.sub(lambda indent: indent[0].replace("\u00a0", " ").expandtabs(4), _FENCE.sub("", text))
    try:
        node: yaml.Node | None = yaml.compose(text, yaml.BaseLoader)
    except RecursionError:
        raise invalid(f"{name} is nested more than {MAX_DEPTH} levels deep. Flatten it.") from None
    except yaml.YAMLError as error:
        mark = getattr(error, "problem_mark", None)
        raise invalid(
            f"{name}{f':{mark.line + 1}' if mark else ''} is not valid YAML: "
            f"{getattr(error, 'problem', None) or error}. "
            "Check the indentation, and quote text that starts with ` or holds ': '."
        ) from None
    return node


class _Builder:
    def __init__(self, name: str) -> None:
        self._name = name
        self._characters = 0

    def build(self, node: yaml.Node, depth: int) -> Any:
        self._characters += 10 + (len(node.value) if isinstance(node, yaml.ScalarNode) else 0)
        if self._characters > _MOST_CHARACTERS or depth > MAX_DEPTH:
            raise invalid(f"{self._name} is too large or too deep once its aliases are expanded. Use fewer aliases.")
        if isinstance(node, yaml.ScalarNode):
            return node.value if node.value or node.style else None
        if isinstance(node, yaml.SequenceNode):
            return [self.build(child, depth + 1) for child in node.value]
        merged: dict[str, Any] = {}
        own: dict[str, Any] = {}
        for key, child in node.value:
            where, value = f"{self._name}:{key.start_mark.line + 1}", self.build(child, depth + 1)
            if not isinstance(key, yaml.ScalarNode):
                raise invalid(f"{where} has a list or a mapping as a key. Quote it.")
            if key.value == "<<" and isinstance(value, dict):
                merged |= value
            elif key.value in own:
                raise invalid(f"{where} repeats the key {key.value!r}. Keep one.")
            else:
                own[key.value] = value
        return merged | own
