"""Reads the names of functions, classes, bindings and calls from their nodes."""

import re
from typing import NamedTuple

from tree_sitter import Node

from jev_plugin.sources.readers.functions.parsing import Source

# Longer text is left out of a name, not cut: half of a secret would escape masking.
_MAX_NAME_BYTES = 200
_FIXED_NAMES = {"static_initializer": "static", "class_static_block": "static", "indexer_declaration": "this[]"}
_BOUND_FIELDS = ("name", "left", "key", "property", "pattern", "declarator")
_TYPE_ARGUMENTS = re.compile(r"<[^<>]*>")
_PATH = re.compile(r"[\w$@]+(?:(?:\.|::|->|\\)[\w$]+)*[?!]?")
_LAST_METHOD = re.compile(r"(?:\.|::|->)(\w+)\s*$")
_MACRO_CALL = re.compile(r"\b[A-Z][A-Z0-9_]+ ?\(.*\)$")
# After an error, the C grammars can take `else if (...) {` for a definition.
_STATEMENTS = frozenset({"if", "for", "while", "switch", "catch"})


class Call(NamedTuple):
    callee: str
    subject: str | None  # the first argument, if it is a string, a symbol or a Ruby constant
    line: int  # where the callee ends, which in a chain is not where the call starts

    @property
    def name(self) -> str:
        return f"{self.callee}({self.subject})" if self.subject else self.callee


def _text(node: Node | None, source: Source) -> str:
    if node is None or node.end_byte - node.start_byte > _MAX_NAME_BYTES:
        return ""
    return source.text(node.start_byte, node.end_byte)


def _field(node: Node, field: str, source: Source) -> str:
    return _text(node.child_by_field_name(field), source)


def _dotted(name: str) -> str:
    """Turns `Map<K, V>::find` into `Map.find`."""
    path, keyword, operator = name.partition("operator")
    while _TYPE_ARGUMENTS.search(path):
        path = _TYPE_ARGUMENTS.sub("", path)
    return re.sub(r" ?:: ?", ".", path).lstrip(".") + keyword + operator


def own_name(node: Node, source: Source) -> str:
    """Returns the name that a class or a function declares, or "" if it has none."""
    if node.type in _FIXED_NAMES:
        return _FIXED_NAMES[node.type]
    if node.type == "impl_item":
        return re.sub(r"^&(?:'\w+ )?(?:mut )?|^dyn ", "", _dotted(_field(node, "type", source)))
    if node.type in ("operator_declaration", "conversion_operator_declaration"):
        return "operator " + (_field(node, "operator", source) or _field(node, "type", source))
    name = _dotted(_field(node, "name", source)).strip("\"'")
    if node.type == "destructor_declaration":
        return "~" + name
    receiver = re.search(r"(\w+)(?:\[.*\])?[ ,]*\)$", _field(node, "receiver", source))
    return f"{receiver[1]}.{name}" if receiver else name


def declared_name(node: Node, source: Source) -> str:
    """Returns the name of a C or C++ function, or "" if a macro made something else look like one."""
    outer = node.child_by_field_name("declarator")
    body = node.child_by_field_name("body")
    name = ""
    declarator = outer
    # The innermost one holds the name: `void (*handler(int))(int)`.
    while declarator is not None:
        inner = declarator.child_by_field_name("declarator")
        if declarator.type == "function_declarator":
            name = _text(inner, source)
        elif declarator.type == "operator_cast":
            return _dotted(_text(outer, source).partition("(")[0].strip())
        elif declarator.type == "qualified_identifier":
            inner = declarator.child_by_field_name("name")
        elif inner is None and declarator.type.endswith("_declarator") and declarator.named_child_count:
            inner = declarator.named_children[0]
        declarator = inner
    if body is not None and body.start_byte - node.start_byte <= _MAX_NAME_BYTES:
        # Only its arguments tell one `TEST(Suite, Case)` from the next.
        head = source.text(node.start_byte, body.start_byte).removeprefix("static ")
        if _MACRO_CALL.match(head) and head.count("(") == 1 and ("_" in head or not name or name == "TEST"):
            return head
    return "" if name in _STATEMENTS else _dotted(name)


def bound_name(node: Node, source: Source) -> str:
    """Returns the name that an assignment, a declarator or a pair gives its value, or "" for a pattern."""
    for field in _BOUND_FIELDS:
        target = node.child_by_field_name(field)
        if target is not None:
            return "" if target.type.endswith("_pattern") else _text(target, source).strip("\"':")
    return ""


def read_call(node: Node, source: Source) -> Call:
    arguments = node.child_by_field_name("arguments")
    after_callee = arguments or node.child_by_field_name("block")
    end = after_callee.start_byte if after_callee else node.end_byte
    start = max(node.start_byte, end - _MAX_NAME_BYTES)
    written = _TYPE_ARGUMENTS.sub("", source.text(start, end)).removeprefix("new ").replace(" .", ".")
    if start == node.start_byte and _PATH.fullmatch(written):
        callee = written
    elif method := _LAST_METHOD.search(written):
        callee = method[1]
    else:  # `it.each(table)("works", ...)`, or a function that is called where it is defined
        path = _PATH.match(source.text(node.start_byte, min(end, node.start_byte + _MAX_NAME_BYTES)))
        callee = path[0] if path and path[0] not in ("function", "func", "async") else ""
    return Call(callee, _subject(arguments, source), source.line_at(max(node.start_byte, end - 1)))


def _subject(arguments: Node | None, source: Source) -> str | None:
    if arguments is None or not arguments.named_child_count:
        return None
    first = arguments.named_child(0)
    if first.type == "argument" and first.named_child_count:
        first = first.named_children[-1]
    if "string" in first.type or first.type in ("simple_symbol", "constant", "scope_resolution"):
        return _text(first, source) or None
    return None
