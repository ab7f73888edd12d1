"""The skill, the commands and the examples: inside the wheel, or at the top of a checkout."""

from pathlib import Path

_PACKAGE = Path(__file__).parents[1]


def shipped(name: str) -> Path:
    in_wheel = _PACKAGE / "shipped" / name
    return in_wheel if in_wheel.exists() else _PACKAGE.parents[1] / name


def shipped_body(name: str) -> str:
    """A Markdown file without its front matter."""
    return shipped(name).read_text(encoding="utf-8").split("---\n", 2)[2].strip()
