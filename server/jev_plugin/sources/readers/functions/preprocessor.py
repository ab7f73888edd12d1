"""Blanks out the uses of the preprocessor that derail a grammar. Every byte keeps its offset."""

import re
from dataclasses import dataclass

_MAX_NESTING = 63  # what the C standard requires of a compiler
_MACRO = rb"_*[A-Z][A-Z0-9]*_[A-Z0-9_]*+"
_SPECIFIER = rb"(?:auto|void|bool|char|int|static|inline|explicit|constexpr|template)\b"
_STRAY_MACROS = re.compile(
    b"|".join(
        [
            rb"(?:(?<=\bclass )|(?<=\bstruct ))%b(?= (?!final)\w+(?: final)?\s*[:{])" % _MACRO,  # class API Name {
            rb"^%b(?=\r?\n(?:\r?\n|namespace|template|class|struct|#|/))" % _MACRO,  # BEGIN_NAMESPACE
            rb"(?<!define )\b%b(?= %b)" % (_MACRO, _SPECIFIER),  # API void f()
            rb"(?<=\) )%b(?:\([\w, &*>.-]*\))?(?= \{)" % _MACRO,  # void f() REQUIRES(lock) {
        ]
    ),
    re.MULTILINE,
)
_CONDITIONAL = re.compile(rb"^[ \t]*+#[ \t]*+(if|el|endif)(?:.*\\\r?\n)*+(?:(?!/\*).)*+", re.MULTILINE)
_NOT_LINE_BREAK = re.compile(rb"[^\n]")


@dataclass
class _Conditional:
    branch_start: int
    is_unbalanced: bool = False


def hide_macros(data: bytes) -> bytes:
    return _STRAY_MACROS.sub(lambda macro: b" " * len(macro[0]), data)


def hide_conditionals(data: bytes) -> bytes:
    """Hides `#if` and its kin, which a grammar accepts only between whole statements.

    Every branch stays, so that its functions are found, unless it opens or closes a brace as an earlier one did.
    """
    shown = bytearray(data)

    def hide(start: int, end: int) -> None:
        shown[start:end] = _NOT_LINE_BREAK.sub(b" ", data[start:end])

    stack: list[_Conditional] = []
    for directive in _CONDITIONAL.finditer(data):
        hide(*directive.span())
        if directive[1] == b"if":
            stack.append(_Conditional(directive.end()))
        elif stack:
            conditional = stack[-1]
            branch = conditional.branch_start, directive.start()
            if shown.count(b"{", *branch) != shown.count(b"}", *branch):
                if conditional.is_unbalanced:
                    hide(*branch)
                conditional.is_unbalanced = True
            conditional.branch_start = directive.end()
            if directive[1] == b"endif":
                stack.pop()
        if len(stack) > _MAX_NESTING:
            return data
    return bytes(shown)
