"""Splits source code into whole functions and the code between them.

A span depends only on its own lines and on the names around it, so that an edit to one function leaves the others
in the answer cache.
"""

import re
from typing import NamedTuple

from tree_sitter import Node

from jev_plugin.sources.readers.functions.languages import Language, language_of
from jev_plugin.sources.readers.functions.names import bound_name, declared_name, own_name, read_call
from jev_plugin.sources.readers.functions.parsing import Source, parse
from jev_plugin.sources.readers.functions.spans import Span, flatten

__all__ = ["Span", "find_spans"]

_MAX_CHARACTERS = 2_000_000
_MINIFIED_LINE_LENGTH = 500  # on average
_MAX_DEPTH = 100  # of nodes; what lies deeper stays with the code around it
_LONG_WRAPPER_LINES = 200
_MAX_UNPARSED_SHARE = 1 / 3
_ANONYMOUS = "(anonymous)"
_IF_DIRECTIVE = re.compile(rb"\s*#if(?:n?def)? ")
_CLOSER = re.compile(rb"\s*(?:\}|end\b)")
_PYTHON_DEFINITION = re.compile(rb"\s*(?:def|async def|class) ")


def find_spans(file_name: str, text: str) -> list[Span] | None:
    """Returns the spans of a file in order, or None if it should be split into chunks."""
    if len(text) > _MAX_CHARACTERS or len(text) > _MINIFIED_LINE_LENGTH * (text.count("\n") + 1):
        return None
    language = language_of(file_name, text)
    if language is None:
        return None
    source = Source(text)
    root = parse(source, language)
    if root is None:
        return None
    walk = _Walk(source, language)
    regions = walk.visit(root, _Context())
    unparsed = set(walk.unparsed_lines)
    for region in regions:
        if region.is_function:
            unparsed.difference_update(range(region.first, region.last + 1))
    if len(unparsed) > _MAX_UNPARSED_SHARE * len(source.lines):
        return None
    return flatten(regions, source)


class _Context(NamedTuple):
    """What a node inherits from the nodes above it."""

    scope: tuple[str, ...] = ()
    depth: int = 0
    in_function: bool = False
    # The lines of the binding, call or envelope that a function here would be the point of.
    extent: tuple[int, int] | None = None
    # The name that a lambda or an object here would take.
    label: str = ""
    # False if the label says little about a lambda, as in `ids = rows.map(row => ...)`.
    is_named: bool = False
    is_group: bool = False

    def inside(self, name: str = "") -> _Context:
        return _Context((*self.scope, name) if name else self.scope, self.depth, self.in_function)

    def qualify(self, name: str) -> str | None:
        return ".".join(self.inside(name).scope) or None


class _Walk:
    """Finds functions, and the classes and wrappers around them, as regions that may nest."""

    def __init__(self, source: Source, language: Language) -> None:
        self.source = source
        self.language = language
        self.unparsed_lines: set[int] = set()
        # The first line of each comment or prefix, by its last line.
        self._preambles: dict[int, int] = {}

    def visit(self, node: Node, context: _Context) -> list[Span]:
        kind, language = node.type, self.language
        if kind.endswith("comment") or self._is_prefix(node):
            self._note_preamble(node)
            return []
        if node.is_error:
            self._note_unparsed(node)
        if not node.child_count or context.depth > _MAX_DEPTH:
            return []
        if kind in language.functions:
            return self._function(node, context)
        if kind in language.lambdas:
            return self._lambda(node, context)
        if kind in language.classes or kind in language.namespaces:
            return self._class(node, context)
        if kind in language.calls:
            return self._call(node, context)
        if kind in language.objects:
            return self._children(node, context.inside(context.label))
        if kind in language.bindings:
            name = bound_name(node, self.source)
            return self._children(node, self._extend(node, context)._replace(label=name, is_named=bool(name)))
        if kind in language.envelopes:
            return self._children(node, self._extend(node, context))
        return self._children(node, context.inside())

    def _children(self, node: Node, context: _Context) -> list[Span]:
        context = context._replace(depth=context.depth + 1)
        return [region for child in node.named_children for region in self.visit(child, context)]

    def _extend(self, node: Node, context: _Context) -> _Context:
        return context._replace(extent=context.extent or self.source.extent(node))

    def _class(self, node: Node, context: _Context) -> list[Span]:
        if node.child_by_field_name("body") is None:  # `struct stat info;` or `mod tests;`
            return []
        name = "" if node.type in self.language.namespaces else own_name(node, self.source) or context.label
        region = self._region(node, context, name, is_function=False)
        return [region, *self._children(node, context.inside(name))]

    def _call(self, node: Node, context: _Context) -> list[Span]:
        call = read_call(node, self.source)
        first, last = context.extent or self.source.extent(node)
        context = context._replace(depth=context.depth + 1)
        regions: list[Span] = []
        for child in node.named_children:
            if child not in (node.child_by_field_name("arguments"), node.child_by_field_name("block")):
                regions += self.visit(child, context._replace(extent=None))
                continue
            # Each link of `app.get("/a", ...).post("/b", ...)` is a function of its own.
            start = call.line if regions and call.subject else first
            is_group = not self.language.groups.isdisjoint(re.split(r"\W+", call.callee))
            regions += self.visit(
                child,
                context._replace(
                    extent=(start, last),
                    label=call.name if call.subject or is_group else context.label or call.name,
                    is_named=bool(call.subject),
                    is_group=is_group,
                ),
            )
        return regions

    def _function(self, node: Node, context: _Context) -> list[Span]:
        if not self._has_body(node):
            return []
        name = declared_name(node, self.source) if self.language.has_macros else own_name(node, self.source)
        if (self.language.has_macros and not name) or not self._is_trusted(node):
            self._note_unparsed(node)
            return self._children(node, context.inside())
        region = self._region(node, context, name or _ANONYMOUS, is_function=True)
        return self._open_if_wrapper(node, region, context, name) or [region]

    def _lambda(self, node: Node, context: _Context) -> list[Span]:
        if not self._is_trusted(node):
            self._note_unparsed(node)
            return self._children(node, context.inside())
        declared = own_name(node, self.source)
        name = context.label if context.is_named else declared or context.label
        region = self._region(node, context, name or _ANONYMOUS, is_function=True)
        if context.is_group:
            # However short it is, so that adding a test never changes how the others are split.
            group = region._replace(is_function=False)
            return [group, *self._children(node, context.inside(name))]
        if opened := self._open_if_wrapper(node, region, context, name):
            return opened
        first, last = self.source.extent(node)
        is_default_export = context.extent and self.source.line(context.extent[0]).startswith(b"export default")
        if context.is_named or declared or is_default_export or (first < last and not context.in_function):
            return [region]
        return []

    def _open_if_wrapper(self, node: Node, region: Span, context: _Context, name: str) -> list[Span]:
        """Returns the regions of a long function that consists mostly of other functions, and none for any other."""
        first, last = self.source.extent(node)
        if last - first < _LONG_WRAPPER_LINES:
            return []
        inner = self._children(node, context.inside(name)._replace(in_function=True))
        lines = {line for nested in inner if nested.is_function for line in range(nested.first, nested.last + 1)}
        if 2 * len(lines) < last - first:
            return []
        return [region._replace(name=context.qualify(name), is_function=False), *inner]

    def _region(self, node: Node, context: _Context, name: str, *, is_function: bool) -> Span:
        first, last = context.extent or self.source.extent(node)
        while True:
            above = first - 1
            if above > 1 and _IF_DIRECTIVE.match(self.source.line(above)):  # around an attribute, below the comment
                above -= 1
            if above not in self._preambles:
                break
            first = self._preambles[above]
        return Span(first, last, context.qualify(name), is_function)

    def _has_body(self, node: Node) -> bool:
        """Tells a definition from an abstract method, `= default` or `{ get; set; }`."""
        accessors = node.child_by_field_name("accessors")
        if accessors is not None:
            return any(accessor.child_by_field_name("body") for accessor in accessors.named_children)
        if node.child_by_field_name("body") or node.child_by_field_name("value"):
            return True
        return not self.source.data.endswith(b";", 0, node.end_byte)

    def _is_trusted(self, node: Node) -> bool:
        """Accepts a function with errors inside if the indentation agrees with the parser about where it ends."""
        if not node.has_error:
            return True
        source = self.source
        first, last = source.extent(node)
        indent = source.indent(first)
        body_first, _ = source.extent(node.child_by_field_name("body") or node)
        boundary = _CLOSER if self.language.closes_blocks else _PYTHON_DEFINITION
        boundaries = [
            number
            for number in range(body_first + 1, last + 1)
            if boundary.match(source.line(number)) and source.indent(number) <= indent
        ]
        if not self.language.closes_blocks:
            return not boundaries
        return boundaries == [last] or (body_first == last and source.line(last).rstrip().endswith((b"}", b";")))

    def _is_prefix(self, node: Node) -> bool:
        if node.type == "export_statement":  # an exported overload
            node = node.child_by_field_name("declaration") or node
        return node.type in self.language.prefixes

    def _note_preamble(self, node: Node) -> None:
        if not self.source.starts_line(node) or not self.source.ends_line(node):
            return
        first, last = self.source.extent(node)
        is_comment = node.type.endswith("comment")
        # A blank line separates a comment from what follows, but not an attribute.
        while not is_comment and last < len(self.source.lines) and not self.source.line(last + 1).strip():
            last += 1
        self._preambles[last] = first

    def _note_unparsed(self, node: Node) -> None:
        first, last = self.source.extent(node)
        self.unparsed_lines.update(range(first, last + 1))
