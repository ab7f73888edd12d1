"""Parses a text with tree-sitter, within limits of size and time."""

import re
import time
from bisect import bisect_right
from functools import cache
from importlib import import_module
from itertools import accumulate

import tree_sitter
from tree_sitter import Node

from jev_plugin.sources.readers.functions.languages import PYTHON, RUBY, Language
from jev_plugin.sources.readers.functions.preprocessor import hide_conditionals, hide_macros

# Recovery from errors can take quadratic time. Real code needs a small part of this.
_MAX_CPU_SECONDS = 2.0
_READ_BYTES = 1024
_MAX_LINE_BYTES = 50_000
_HEREDOC = re.compile(rb"""<<[~-]?(?:\w+|'[^']*'|"[^"]*"|`[^`]*`)""")


class Source:
    """A text as the parser reads it. Lines are numbered from 1."""

    def __init__(self, text: str) -> None:
        self.data = text.removeprefix("\ufeff").replace("\0", " ").encode("utf-8", "replace")
        self.lines = self.data.split(b"\n")
        self._starts = [0, *accumulate(len(line) + 1 for line in self.lines)]

    def line(self, number: int) -> bytes:
        return self.lines[number - 1]

    def indent(self, number: int) -> int:
        line = self.line(number).expandtabs()
        return len(line) - len(line.lstrip())

    def line_at(self, offset: int) -> int:
        return bisect_right(self._starts, offset)

    def extent(self, node: Node) -> tuple[int, int]:
        """Returns a node's first and last line. Some nodes end with their line break."""
        return self.line_at(node.start_byte), self.line_at(max(node.start_byte, node.end_byte - 1))

    def starts_line(self, node: Node) -> bool:
        return not self.data[self._starts[self.line_at(node.start_byte) - 1] : node.start_byte].strip()

    def ends_line(self, node: Node) -> bool:
        """Tells whether nothing follows a node on its line, but for a semicolon or a comment."""
        rest = self.data[node.end_byte : self._starts[self.extent(node)[1]]].strip()
        return rest in (b"", b";") or rest.startswith(b"//")

    def text(self, start: int, end: int) -> str:
        """Returns the text between two offsets, on one line."""
        return " ".join(self.data[start:end].decode("utf-8", "replace").split())


@cache
def _grammar(module: str, loader: str) -> tree_sitter.Language:
    return tree_sitter.Language(getattr(import_module(module), loader)())


def parse(source: Source, language: Language) -> Node | None:
    """Returns the root of the syntax tree, or None if the text is beyond the limits."""
    if max(map(len, source.lines)) > _MAX_LINE_BYTES or _overflows_scanner(source, language):
        return None
    data = hide_macros(source.data) if language.has_macros else source.data
    if language.has_conditionals:
        data = hide_conditionals(data)
    # A parser has state, so threads cannot share one.
    parser = tree_sitter.Parser(_grammar(language.module, language.loader))
    deadline = time.thread_time() + _MAX_CPU_SECONDS

    def read(offset: int, _: tree_sitter.Point) -> bytes:
        if time.thread_time() > deadline:
            return b""  # an early end of input stops the lexer as well as the parser
        # Whole characters only: tree-sitter crashes if the input ends when it asks for the rest of one.
        end = offset + _READ_BYTES
        while end < len(data) and data[end] & 0xC0 == 0x80:
            end += 1
        return data[offset:end]

    tree = parser.parse(read)
    return None if time.thread_time() > deadline else tree.root_node


def _overflows_scanner(source: Source, language: Language) -> bool:
    """Two grammars crash the process when their open blocks or heredocs outgrow a buffer of 1 KB."""
    if language is PYTHON:
        return len({line[: len(line) - len(line.lstrip())] for line in source.lines}) > 200
    if language is RUBY:
        heredocs = (_HEREDOC.findall(line) for line in source.lines if b"<<" in line)
        if any(sum(len(opener) + 2 for opener in openers) > 200 for openers in heredocs):
            return True
        return any(unclosed.count(b"#{") > 4 for unclosed in source.data.split(b"}"))
    return False
