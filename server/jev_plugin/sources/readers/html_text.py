"""The text that a reader sees in an HTML mail."""

from html.parser import HTMLParser

_UNSEEN = ("script", "style", "title")
_BLOCKS = frozenset(
    {"blockquote", "br", "dd", "div", "dt", "h1", "h2", "h3", "h4", "h5", "h6", "hr", "li", "p", "pre", "table", "tr"}
)


def text_of_html(html: str) -> str:
    parser = _TextParser()
    parser.feed(html)
    parser.close()
    lines = (" ".join(line.split()) for line in "".join(parser.pieces).split("\n"))
    return "\n".join(filter(None, lines))


class _TextParser(HTMLParser):
    def __init__(self) -> None:
        super().__init__()
        self.pieces: list[str] = []
        self._is_unseen = False
        self._keeps_lines = False

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        self._mark(tag, is_start=True)

    def handle_endtag(self, tag: str) -> None:
        self._mark(tag, is_start=False)

    def handle_data(self, data: str) -> None:
        if not self._is_unseen:
            self.pieces.append(data if self._keeps_lines else data.replace("\n", " "))

    def _mark(self, tag: str, *, is_start: bool) -> None:
        self._is_unseen = is_start and tag in _UNSEEN
        if tag == "pre":
            self._keeps_lines = is_start
        if tag in _BLOCKS:
            self.pieces.append("\n")
        elif tag in ("td", "th"):
            self.pieces.append(" ")
