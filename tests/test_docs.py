"""The docs, the skill and the commands, held to the code."""

import csv
import json
import re
import runpy
import shlex
import tomllib
from typing import get_args

import click
import openpyxl
import pytest
import yaml

from jev_plugin import __version__
from jev_plugin.cli.group import jev_command
from jev_plugin.config.providers import PROVIDERS
from jev_plugin.errors import Kind
from jev_plugin.jsontext import encode
from jev_plugin.live_check import documented_examples
from jev_plugin.mcp.resources import PROMPTS, RESOURCES, TEMPLATES
from jev_plugin.mcp.schemas import INSTRUCTIONS, TOOLS
from jev_plugin.sets.question_sets import load_set
from tests.support.installing import ROOT
from tests.support.samples import REFUND, read_csv

COMMANDS = sorted(ROOT.glob("commands/*.md"))
SKILL = ROOT / "skills" / "question-design" / "SKILL.md"
PAGES = [
    *ROOT.glob("*.md"),
    *ROOT.glob("docs/*.md"),
    *ROOT.glob("skills/**/*.md"),
    *ROOT.glob("examples/*.md"),
    *COMMANDS,
]


def _read(name):
    return (ROOT / name).read_text(encoding="utf-8")


def _front_matter(path):
    return yaml.safe_load(_read(path).split("---\n")[1])


def _blocks(language):
    return [block for page in PAGES for block in re.findall(rf"^```{language}\n(.*?)^```", _read(page), re.S | re.M)]


def test_every_documented_request_runs(serve, examples):
    server, documented = serve(), list(documented_examples())
    urgent = server.call("jev_map", source="tickets.csv", questions={"urgent": REFUND})["run_id"]
    for example in documented:
        result = server.call(example.tool, **json.loads(json.dumps(example.arguments).replace("RUN_ID", urgent)))
        if "questions" in example.arguments:
            assert "warnings" not in result.get("bridge", result), example.where
        assert result.get("status", "complete") in ("complete", "dry_run"), example.where
    assert len(documented) > 15
    assert not [block for block in _blocks("json") if "questions" in block], "mark the block with its tool"


def test_every_documented_set_and_query_works(jev, examples):
    assert _blocks("yaml")
    for block in _blocks("yaml"):
        (examples / "set.yaml").write_text(block, encoding="utf-8")
        assert load_set(jev.session.scope.workspace, "set.yaml").questions
    jev.ask("text", {"q": REFUND})
    jev.map("tickets.csv", set="triage")
    assert [bool(jev.sql(block)) for block in _blocks("sql")] == [True] * 3


def test_every_documented_command_line_parses():
    lines = [
        line for block in _blocks("sh") for line in re.findall(r"^(?:uv run )?jev (.*?)(?: [>#].*)?$", block, re.M)
    ]
    lines += re.findall(r"`jev ([^>`]*)", _read("examples/README.md"))
    assert len(lines) > 10
    for line in lines:
        command, words = jev_command, shlex.split(line)
        while isinstance(command, click.Group):
            command = command.get_command(None, words.pop(0))
        assert command.make_context(command.name, words)


@pytest.mark.parametrize("page", ["findings", "matching", "logs", "tables"])
def test_the_commands_of_a_task_page_run_in_order(cli, examples, page):
    run_ids = []
    for line in re.findall(r"^jev (.*)", _read(f"docs/{page}.md"), re.M):
        if "check.xlsx" in line and line.startswith("review"):
            _fill_in(examples / "check.xlsx", "label_urgent", "no")
        ids = dict(zip(("RUN_ID", "OLD_ID"), reversed(run_ids), strict=False))
        shown = cli(*shlex.split(re.sub("RUN_ID|OLD_ID", lambda name, ids=ids: ids[name[0]], line))).stdout
        assert "Warning: No item" not in shown or "jev_answer=yes" in line  # the simulator cannot match products
        assert "--estimate" not in line or "95% interval" in shown
        if line.startswith("map") and "run:" not in line and "--dry-run" not in line:
            run_ids.append(shown.split()[0])
    assert run_ids


def test_the_tutorial_runs_and_prints_what_it_shows(cli, examples, home):
    home.mkdir()
    (home / "jev.db.key").write_bytes(b"a fixed key gives a fixed sample")
    page, run_id, shown, blocks_compared = _read("docs/tutorial.md"), "", "", 0
    for language, block in re.findall(r"^```(\w+)\n(.*?)^```", page.split("## 1.")[1], re.S | re.M):
        if language == "yaml":
            assert block == _read("examples/.jev/questions/triage.yaml")
        elif language == "text":
            assert set(_without_numbers(block)) <= set(_without_numbers(shown)), shown
            blocks_compared += 1
        else:
            if block.startswith("jev review"):
                _copy_labels_by_id(examples / "audit.csv", examples / "tickets-labelled.csv")
            done = cli(*shlex.split(block.replace("RUN_ID", run_id))[1:])
            shown = done.stdout + done.stderr
            run_id = shown.split()[0] if shown.startswith("run-") else run_id
    assert blocks_compared == 8
    assert {"accepted", "review", "reviewed"} == {row["jev_team_gate"] for row in read_csv(examples / "gated.csv")}


def _without_numbers(text):
    return [re.sub(r"run-\w+|[\d█·\s]+", " ", line).strip() for line in text.splitlines()]


def _copy_labels_by_id(sheet, labelled):
    labels = {row["id"]: {"label_team": row["team"], "label_urgent": row["urgent"]} for row in read_csv(labelled)}
    rows = [row | labels[row["id"]] for row in read_csv(sheet)]
    with sheet.open("w", encoding="utf-8", newline="") as file:
        writer = csv.DictWriter(file, rows[0])
        writer.writeheader()
        writer.writerows(rows)


def test_the_documented_baseline_check_passes_until_the_answers_get_worse(cli, api, examples):
    save, check = (shlex.split(line) for line in re.findall(r"^jev (eval .*)", _read("docs/ci.md"), re.M))
    cli(*save)
    cli(*check)
    api.faults.distort = lambda answer, _: answer | {"noul": 1 - answer["noul"]} if "noul" in answer else answer
    cli(*check, status=1)


def _fill_in(path, column, label):
    book = openpyxl.load_workbook(path)
    cells = next(cells for cells in book.active.columns if cells[0].value == column)
    for cell in cells[1:]:
        cell.value = label
    book.save(path)


def test_the_live_check_reports_each_example_and_notices_harm_from_packing(cli, api, project):
    api.faults.distort = lambda answer, is_packed: answer | {"noul": 0.5} if is_packed and "noul" in answer else answer
    checks = json.loads(cli("selftest", "--report", "live.md", "--json", status=1).stdout)["checks"]
    assert len(checks) == 1 + sum(example.tool in ("jev_ask", "jev_map") for example in documented_examples())
    assert all(check["ok"] or "simulated decided" in check["detail"] for check in checks[:-1])
    assert "| packed against single | problem | They differ" in (project / "live.md").read_text(encoding="utf-8")


def test_the_references_tables_are_those_that_the_declarations_give():
    generator = runpy.run_path(ROOT / "docs" / "generate_reference.py")
    assert _read("docs/reference.md") == generator["current_page"](), "run docs/generate_reference.py"


@pytest.mark.parametrize("tool", TOOLS, ids=lambda tool: tool["name"])
def test_the_reference_names_every_argument_of(tool):
    section = _read("docs/reference.md").split(f"### `{tool['name']}`")[1].split("\n#")[0]
    assert set(tool["inputSchema"]["properties"]) <= set(re.findall(r"`(\w+)`", section))


def test_the_reference_names_every_command_resource_setting_and_kind_of_error():
    reference = _read("docs/reference.md")
    listed_commands = [
        name for name in jev_command.list_commands(None) if not jev_command.get_command(None, name).hidden
    ]
    assert sorted(re.findall(r"^\| `jev ([\w-]+)", reference, re.M)) == sorted(listed_commands)
    assert sorted(re.findall(r"^\| `/jev:(\w+)", reference, re.M)) == [path.stem for path in COMMANDS]
    assert set(re.findall(r"`(jev://.*?)`", reference)) == {
        each.get("uri") or each["uriTemplate"] for each in RESOURCES + TEMPLATES
    }
    assert all(f"`{prompt['name']}`" in reference for prompt in PROMPTS)
    variable = r"(?:JEV|TYPESAFE|CLOUDFLARE)_(?!PLUGIN)[A-Z_]+"
    in_code = re.findall(f'"({variable})"', "".join(map(_read, ROOT.glob("server/jev_plugin/config/*.py"))))
    assert set(re.findall(f"`({variable})`", _read("docs/settings.md"))) == set(in_code)
    assert all(provider.key_variable in _read("docs/settings.md") for provider in PROVIDERS.values())
    assert all(f"`{kind}`" in _read("docs/troubleshooting.md") for kind in get_args(Kind))


def test_every_link_leads_somewhere():
    links = [(page, link) for page in PAGES for link in re.findall(r"\]\((?!http)([^)#]+)", _read(page))]
    assert len(links) > 20
    assert [(page.name, link) for page, link in links if not (page.parent / link).exists()] == []


def test_every_link_to_a_section_finds_its_heading():
    def anchors(page):
        headings = re.findall(r"^#+ (.*)", _read(page), re.M)
        return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}

    links = [(page, *link) for page in PAGES for link in re.findall(r"\]\((?!http)([^)#]*)#([^)]+)", _read(page))]
    assert len(links) > 20
    assert [
        (page.name, anchor) for page, path, anchor in links if anchor not in anchors(page.parent / (path or page.name))
    ] == []


def test_every_tool_that_a_command_or_a_hook_names_exists(serve):
    names = {tool["name"] for tool in TOOLS}
    for path in COMMANDS:
        front = _front_matter(path)
        assert front["argument-hint"] and front["disable-model-invocation"]
        allowed = set(re.findall(r"mcp__plugin_jev_jev__(\w+)", front["allowed-tools"]))
        assert set(re.findall(r"`(jev_(?!on_path)\w+)`", _read(path))) <= allowed <= names, path.name
    server = serve()
    assert [server.call(name) for name in set(re.findall(r'"tool": "(\w+)"', _read("hooks/hooks.json")))] == ["{}"] * 3


def test_the_plugin_keeps_to_its_share_of_the_agents_context():
    skill = _front_matter(SKILL)
    names = "".join(f"mcp__plugin_jev_jev__{tool['name']}\n" for tool in TOOLS)
    assert len(f"{INSTRUCTIONS}{names}jev:{skill['name']}: {skill['description']}") <= 2_500
    assert sum(len(encode(tool["inputSchema"]) + tool["description"]) for tool in TOOLS) <= 12_000


def test_the_skill_is_short_and_every_argument_is_explained():
    assert len(_read(SKILL).split("---\n", 2)[2].splitlines()) < 120
    for tool in TOOLS:
        assert [name for name, each in tool["inputSchema"]["properties"].items() if "description" not in each] == []


def test_the_versions_are_in_step():
    assert json.loads(_read(".claude-plugin/plugin.json"))["version"] == __version__
    assert tomllib.loads(_read("pyproject.toml"))["project"]["version"] == __version__
    assert f"## {__version__}\n" in _read("CHANGELOG.md")
