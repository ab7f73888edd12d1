"""Resources, prompts and completions. The guide and the prompts are the plugin's own Markdown files."""

import asyncio
import re
from collections.abc import Callable
from contextlib import suppress

from mcp.shared.exceptions import MCPError
from mcp_types import INTERNAL_ERROR, INVALID_PARAMS

from jev_plugin.clock import HOUR_MS
from jev_plugin.config.shipped_files import shipped, shipped_body
from jev_plugin.errors import JevError, unknown
from jev_plugin.jsontext import Json, encode
from jev_plugin.mcp.tools import run_tool
from jev_plugin.session import AsyncJev
lazy from jev_plugin.doctor import diagnose

CHANGING = ("jev://usage", "jev://history")
_CALL_PREFIX, _REFERENCE_PREFIX = "jev://history/", "jev://guide/"
_SKILL = "skills/question-design"
_JSON, _MARKDOWN = "application/json", "text/markdown"

RESOURCES = [
    {"uri": f"jev://{name}", "name": name, "description": description, "mimeType": kind}
    for name, description, kind in (
        ("guide", "When to use Jev, and how to write its questions", _MARKDOWN),
        ("models", "The provider's models", _JSON),
        ("usage", "Spend over the last 7 days", _JSON),
        ("history", "This project's recent calls", _JSON),
        ("doctor", "A check of the key, endpoint, database and budget", _JSON),
    )
]
TEMPLATES = [
    {
        "uriTemplate": _CALL_PREFIX + "{id}",
        "name": "call",
        "description": "One call in full",
        "mimeType": _JSON,
    },
    {
        "uriTemplate": _REFERENCE_PREFIX + "{name}",
        "name": "reference",
        "description": "A reference of the guide",
        "mimeType": _MARKDOWN,
    },
]

_ARGUMENTS = {
    "days": ("How many days back (default 7)", ["1", "7", "30", "90"]),
    "below": ("The certainty that counts as uncertain (default 0.6)", ["0.4", "0.6", "0.8"]),
    "task": ("What is to be judged", []),
}
_PROMPTS = {
    "cost_report": ("Spend, hit rate, latency, and calls that should have been batched", ["days"]),
    "review_uncertain": ("Judge the least certain answers and record the reviews", ["days", "below"]),
    "question_design": ("Draft and critique the request for the task in hand", ["task"]),
}
PROMPTS = [
    {
        "name": name,
        "description": description,
        "arguments": [{"name": each, "description": _ARGUMENTS[each][0]} for each in names],
    }
    for name, (description, names) in _PROMPTS.items()
]


async def read_resource(open_session: Callable[[], AsyncJev], uri: str) -> Json:
    try:
        text, kind, ttl_ms = await _read(open_session, uri)
    except JevError as error:
        raise MCPError(INVALID_PARAMS if error.kind == "validation" else INTERNAL_ERROR, error.message) from None
    scope = "public" if kind == _MARKDOWN else "private"
    return {"contents": [{"uri": uri, "mimeType": kind, "text": text}], "ttlMs": ttl_ms, "cacheScope": scope}


def get_prompt(name: str, given: dict[str, str]) -> Json:
    if name not in _PROMPTS:
        raise MCPError(INVALID_PARAMS, unknown("prompt", name, _PROMPTS).message)
    description, names = _PROMPTS[name]
    for each in given.keys() - set(names):
        raise MCPError(INVALID_PARAMS, unknown("argument", each, names).message)
    typed = " ".join(f"{each}={given[each]}" for each in names if given.get(each))
    text = shipped_body(f"commands/{name}.md").replace("$ARGUMENTS", typed)
    return {
        "description": description,
        "messages": [{"role": "user", "content": {"type": "text", "text": text}}],
    }


async def complete(open_session: Callable[[], AsyncJev], argument: str, typed: str) -> Json:
    values = _references() if argument == "name" else _ARGUMENTS.get(argument, ("", []))[1]
    if argument == "id":
        with suppress(JevError):
            jev = open_session()
            values = await jev.reading(lambda: jev.store.history.ids_starting(typed, jev.project.name))
    return {"completion": {"values": [value for value in values if value.startswith(typed)]}}


async def _read(open_session: Callable[[], AsyncJev], uri: str) -> tuple[str, str, int]:
    """The text, its type, and how long a client may keep it."""
    if uri == "jev://guide":
        guide = shipped_body(f"{_SKILL}/SKILL.md")
        return re.sub(r"\(references/([\w-]+)\.md\)", rf"({_REFERENCE_PREFIX}\1)", guide), _MARKDOWN, HOUR_MS
    if (name := uri.removeprefix(_REFERENCE_PREFIX)) != uri and name in _references():
        return shipped(f"{_SKILL}/references/{name}.md").read_text(encoding="utf-8"), _MARKDOWN, HOUR_MS
    if uri == "jev://models":
        return encode(await run_tool(open_session(), "jev_models", {})), _JSON, HOUR_MS
    if uri == "jev://doctor":
        return encode((await asyncio.to_thread(diagnose, open_session)).to_json()), _JSON, 0
    if uri == "jev://usage":
        return encode(await run_tool(open_session(), "jev_usage", {})), _JSON, 0
    if uri == "jev://history" or (uri.startswith(_CALL_PREFIX) and uri != _CALL_PREFIX):
        return encode(await run_tool(open_session(), "jev_history", {"id": uri[len(_CALL_PREFIX) :]})), _JSON, 0
    raise unknown("resource", uri, (resource["uri"] for resource in RESOURCES))


def _references() -> list[str]:
    return sorted(path.stem for path in shipped(f"{_SKILL}/references").glob("*.md"))
