"""The templates and their filters. Every value is escaped, so stored text stays text."""

import time

from jinja2 import Environment, PackageLoader, StrictUndefined

from jev_plugin.jsontext import as_text
from jev_plugin.model.formatting import in_words, money, rate

TEMPLATES = Environment(
    loader=PackageLoader("jev_plugin.dashboard"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
TEMPLATES.filters |= {
    "as_text": as_text,
    "in_words": in_words,
    "money": money,
    "rate": rate,
    "commas": "{:,}".format,
    "percent": "{:.1%}".format,
    "when": lambda ts: time.strftime("%Y-%m-%d %H:%M", time.localtime(ts / 1000)),
}
