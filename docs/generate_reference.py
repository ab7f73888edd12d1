"""Rewrites the tables of arguments in reference.md from the declarations in `model/options/`.

Run it with `uv run python docs/generate_reference.py`. A test fails while the page is out of date.
"""

import re
from pathlib import Path

from jev_plugin.jsontext import encode
from jev_plugin.model import options
from jev_plugin.model.declaration import Option, declared

PAGE = Path(__file__).with_name("reference.md")
_TABLE = re.compile(r"(<!-- generated from (\w+) -->\n)(?:\|.*\n)*")
_STATED_DEFAULT = re.compile(r"[;,] default:? ([^.]*)")


def current_page() -> str:
    return _TABLE.sub(lambda found: found[1] + _table(found[2]), PAGE.read_text(encoding="utf-8"))


def _table(class_name: str) -> str:
    rows = map(_row, declared(getattr(options, class_name)).values())
    return "| Argument | Type | Default | Meaning |\n| --- | --- | --- | --- |\n" + "".join(rows)


def _row(option: Option) -> str:
    meaning = option.about.manual or _STATED_DEFAULT.sub("", option.about.description)
    cells = (f"`{option.name}`", _type(option), _default(option), meaning.rstrip(".") + "." + _limits(option))
    return f"| {' | '.join(cells)} |\n"


def _type(option: Option) -> str:
    if "enum" in option.schema:
        return ", ".join(f"`{value or 'null'}`" for value in option.schema["enum"])
    types = option.schema["type"]
    return types if isinstance(types, str) else " or ".join(types)


def _default(option: Option) -> str:
    if option.is_required:
        return "required"
    if stated := _STATED_DEFAULT.search(option.about.description):
        return f"`{stated[1]}`" if stated[1] in ("true", "false") else stated[1]
    if isinstance(option.default, str):
        return f"`{option.default}`"
    return f"`{encode(option.default)}`" if isinstance(option.default, int | float) else "none"


def _limits(option: Option) -> str:
    about = option.about
    if about.most is not None:
        return f" From {about.least:g} to {about.most:g}."
    return f" A tool takes at most {about.most_for_tools:,}." if about.most_for_tools else ""


if __name__ == "__main__":
    PAGE.write_text(current_page(), encoding="utf-8")
