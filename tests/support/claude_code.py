"""Drives a real Claude Code client as a throwaway user. It inherits nothing but the way to install packages."""

import json
import subprocess
from dataclasses import dataclass

from tests.support.installing import installer_environment
from tests.support.scripted_model import ScriptedModel


def tool_results(request):
    blocks = (
        block for message in request["messages"] if isinstance(message["content"], list) for block in message["content"]
    )
    return [block for block in blocks if block["type"] == "tool_result"]


def text_of(result):
    content = result["content"]
    return content if isinstance(content, str) else "\n".join(block.get("text", "") for block in content)


@dataclass
class Conversation:
    events: list
    requests: list

    @property
    def start(self):
        return next(event for event in self.events if event.get("subtype") == "init")

    @property
    def results(self):
        """What each tool returned. Any failure, a refused permission included, fails the test."""
        results = tool_results(self.requests[-1])
        failures = [text_of(result) for result in results if result.get("is_error")]
        assert not failures, failures
        return [text_of(result) for result in results]

    @property
    def seen(self):
        return json.dumps(self.requests[-1]["messages"], ensure_ascii=False)

    def hook_outputs(self, name):
        return [
            event["output"]
            for event in self.events
            if event.get("subtype") == "hook_response" and event["hook_event"] == name
        ]


class ClaudeCode:
    def __init__(self, program, home):
        self.program, self.home = program, home
        self.environment = installer_environment() | {
            "HOME": str(home),
            "CLAUDE_CONFIG_DIR": str(home / ".claude"),
            "ANTHROPIC_API_KEY": "dummy",
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
            "DISABLE_AUTOUPDATER": "1",
            "CLAUDE_CODE_MCP_STARTUP_WAIT_MS": "60000",  # or the first turn starts before the server has connected
            "MCP_TIMEOUT": "60000",
        }

    def run(self, *words, stdin="", script=(), **environment):
        with ScriptedModel(script) as model:
            done = subprocess.run(
                [self.program, *map(str, words)],
                input=stdin,
                env=self.environment | environment | {"ANTHROPIC_BASE_URL": model.url},
                capture_output=True,
                encoding="utf-8",
                timeout=120,
                check=False,
            )
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout, model.requests

    def converse(self, prompt, script=(), allow=(), flags=(), **environment):
        words = ["-p", "--output-format", "stream-json", "--verbose", "--include-hook-events"]
        words += ["--permission-mode", "manual", *flags, *(["--allowedTools", ",".join(allow)] if allow else [])]
        output, requests = self.run(*words, stdin=prompt, script=script, **environment)
        return Conversation([json.loads(line) for line in output.splitlines() if line.startswith("{")], requests)
