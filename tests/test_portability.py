"""What other clients and Windows need. The Windows cases follow its documentation, and also run elsewhere."""

import errno
import os
import subprocess
import sys

import pytest

from jev_plugin.config.settings import read_env_file
from jev_plugin.errors import is_closed_pipe
from jev_plugin.mcp.schemas import TOOLS
from tests.support.mcp_client import JEV


def _schemas_in(schema):
    yield schema
    for inner in (*schema.get("properties", {}).values(), schema.get("items"), schema.get("additionalProperties")):
        if inner is not None:
            yield from _schemas_in(inner)


@pytest.mark.parametrize("tool", TOOLS, ids=lambda tool: tool["name"])
def test_every_schema_has_a_type_every_array_has_items_and_none_needs_a_combinator(tool):
    for schema in (*_schemas_in(tool["inputSchema"]), *_schemas_in(tool["outputSchema"])):
        assert "type" in schema
        assert ("array" in schema["type"]) == ("items" in schema)
        assert not schema.keys() & {"anyOf", "oneOf", "allOf", "$ref", "const"}


@pytest.mark.parametrize("quote", ["", '"', "'"])
@pytest.mark.parametrize("path", [r"C:\temp\new data", r"\\server\share\reports", "D:\\"])
def test_a_path_in_the_env_file_keeps_its_backslashes(tmp_path, quote, path):
    (tmp_path / ".env").write_text(f"JEV_ALLOWED_DIRS={quote}{path}{quote}\nJEV_TELEMETRY=1\n", encoding="utf-8")
    assert read_env_file(tmp_path / ".env") == {"JEV_ALLOWED_DIRS": path, "JEV_TELEMETRY": "1"}


@pytest.mark.parametrize("key", ["ab\\cd-123", "ab'cd-123"])
def test_a_saved_key_with_a_backslash_or_a_quote_reads_back(cli, home, key):
    cli("key", "set", stdin=key)
    assert read_env_file(home / ".env") == {"TYPESAFE_API_KEY": key}


def test_an_invalid_argument_means_a_closed_pipe_on_windows_alone(monkeypatch):
    for platform, is_closed in (("win32", True), ("linux", False)):
        with monkeypatch.context() as patch:
            patch.setattr(sys, "platform", platform)
            assert is_closed_pipe(OSError(errno.EINVAL, "Invalid argument")) == is_closed
            assert not is_closed_pipe(OSError(errno.EINVAL, "Invalid argument", "a?.csv"))


def test_a_command_whose_reader_has_gone_ends_without_a_traceback():
    reading, writing = os.pipe()
    os.close(reading)
    done = subprocess.run([JEV, "stats"], stdout=writing, stderr=subprocess.PIPE, check=False)
    os.close(writing)
    assert done.stderr == b""
