"""Finds where an excerpt of source code should start, without parsing it."""

import re

_MAX_SCANNED = 20_000
# A longer comment would push the signature out of an excerpt of 100 characters.
_SHORT_COMMENT = 60

# Each form is strict enough that a sentence which starts with "import", "use" or "package" does not match.
_PREAMBLE_FORMS = [
    r"#!/.*|<\?php(?: +declare\(.*\);)?|declare\(strict_types.*",
    r"#.*(?:coding[:=]|frozen_string_literal:).*|//go:build .*|// \+build .*",
    r"""["']use (?:strict|client|server)["'];?""",
    r"package [\w.]+;?|namespace [\w.\\]+;",
    r"import (?:static )?[\w.*]+(?: as \w+)?(?:, [\w.]+(?: as \w+)?)*(?<!\.);?",
    r"from [\w.]+ import (?:\([^()]*\)|\*|\w+(?: as \w+)?(?:,\s*(?:\\\s+)?\w+(?: as \w+)?)*)",
    r"""import \(\s*(?:(?:[\w.]+ )?"[^"\n]*"\s*+|//.*+\s*+)*\)|import (?:[\w.]+ )?["'][^"'\n]*["'];?""",
    r"""import (?:type )?(?:[\w$]+, *)?(?:\{[^{}]*\}|\* as [\w$]+|[\w$]+)\s+from ["'][^"'\n]*["'].*""",
    r"""(?:const|let|var) (?:\{[^{}]*\}|[\w$]+) *= *require\(["'][^"'\n]*["']\)[\w.]*;?""",
    r"""(?:require|require_relative|require_once|include_once)[ (]+(?:__DIR__ ?\. ?)?["'][^"'\n]*["']\)?;?""",
    r"(?:pub(?:\(\w+\))? )?use (?:function |const )?[\w:\\]+(?:\{[\w\s:\\,{}*]*\}|\*| as \w+)?;|extern crate \w+;",
    r"(?:global )?using (?:static |namespace )?(?:\w+ = )?[\w.:]+;",
    r"""# *(?:include|import) *[<"].*|#pragma once|#ifndef (?P<guard>\w+)\s+#define (?P=guard)""",
]
_LINE_END = r"[ \t\r]*+(?:\n|\Z)"
_PREAMBLE = re.compile(rf"[ \t]*+(?:{'|'.join(_PREAMBLE_FORMS)})(?:[ \t]++(?://|#|/\*).*)?{_LINE_END}")
_BLANK_LINES = re.compile(r"(?:[ \t\r]*\n)*+")
_COMMENT = re.compile(
    r"[ \t]*/\*(?s:.*?)\*/" + _LINE_END + r"|(?:[ \t]*//.*\n)++|(?:[ \t]*#(?:[ \t#=*-].*|\r?)\n)++",
)
_DOCSTRING = re.compile(r'"""(?s:.*?)"""' + _LINE_END)
_BARE_LINES = re.compile(r"""(?:[ \t]*+(?:"{3}|/// <summary>|[/*#=_~! -]*+)[ \t\r]*\n)*+""")
_LICENCE = re.compile(r"copyright|\blicen[sc]ed (?:under|to)|spdx-license|all rights reserved|@license", re.IGNORECASE)
_ANNOTATIONS = re.compile(
    r"(?:[ \t]*+(?:@[\w.]+(?:\((?:[^()]|\([^()]*+\))*+\))?|#\[.*\]|\[[A-Z]\w+ ?(?:\(.*\))?\])[ \t\r]*\n)*+"
)
# `#` and `@` also start lines of Markdown and YAML, so it takes one of these to show that a text is code.
_DEFINITION = re.compile(
    r"[ \t]*+(?:(?:async )?def [\w.]+[?!=]?(?:[(\[]|\r?$)|(?:class|module) [A-Z_][\w:]*(?:\(|:?\r?$| [<{])"
    r"|(?:pub|public|protected|private|internal|static|export|async|fn|function)\b[^\n(.:]*\w ?\("
    r"""|\w+ ["'].*["'] do\r?$)""",
    re.MULTILINE,
)


def telling_part(text: str) -> str:
    """Returns the text from the first line that says what the code is. Other kinds of text are returned whole."""
    head = text[:_MAX_SCANNED]
    start, is_code = _skip_preamble(head)
    comment = _COMMENT.match(head, start)
    signature = _skip(_ANNOTATIONS, head, comment.end() if comment else start)
    is_code = is_code or bool(_DEFINITION.match(head, signature))
    if not is_code:
        return text
    line = head[signature:].partition("\n")[0]
    if signature - start > _SHORT_COMMENT and line.strip() and not _PREAMBLE.match(line):
        start = signature
    start = _skip(_BARE_LINES, head, start)
    return text[start:] if len(text) > len(head) or head[start:].strip() else text


def _skip_preamble(head: str) -> tuple[int, bool]:
    """Returns where the licence and the imports end, and whether anything so far can only be code."""
    start = 1 if head.startswith("\ufeff") else 0
    is_code = False
    while True:
        start = _skip(_BLANK_LINES, head, start)
        if statement := _PREAMBLE.match(head, start):
            start = statement.end()
            is_code = True
            continue
        comment = _COMMENT.match(head, start) or _DOCSTRING.match(head, start)
        if comment is None:
            return start, is_code
        is_code = is_code or not comment[0].lstrip().startswith("#")
        if not (_LICENCE.search(comment[0]) or _BARE_LINES.fullmatch(comment[0]) or _labels_imports(comment, head)):
            return start, is_code or bool(_PREAMBLE.match(head, _skip(_BLANK_LINES, head, comment.end())))
        start = comment.end()


def _skip(pattern: re.Pattern[str], text: str, start: int) -> int:
    match = pattern.match(text, start)
    return match.end() if match else start


def _labels_imports(comment: re.Match[str], text: str) -> bool:
    """Tells `// Standard library` from a comment that describes the file or its package."""
    statement = _PREAMBLE.match(text, comment.end())
    return comment.re is _COMMENT and statement is not None and not statement[0].startswith("package")
