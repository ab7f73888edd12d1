import json
import re
import time
from pathlib import Path

import pytest
import yaml

from jev_plugin import live_check, web_screen
from jev_plugin.errors import JevError
from jev_plugin.model.checks import check_question, check_questions
from jev_plugin.model.lint import citation_warnings, wording_warnings
from jev_plugin.model.lint.criteria_rules import CRITERIA_RULES
from jev_plugin.model.lint.instruction_rules import INSTRUCTION_RULES
from jev_plugin.model.lint.prose import sentences_of
from jev_plugin.model.questions import Choice, Noul
from tests.support.samples import TEAM, tickets, write_csv

TOP = Path(__file__).parent.parent
CORPUS = yaml.safe_load((TOP / "tests/question_corpus.yaml").read_text(encoding="utf-8"))
BAD = [(rule, entry) for rule, entries in CORPUS["bad"].items() for entry in entries]
ROW = {"item": {"text": None, "customer_name": None, "meta": None}}

_NOUL_IN_PROSE = re.compile(r"""(?:--noul |Noul\()(['"])(.+?)\1""")
_INSTRUCTIONS = re.compile(r'(?:"instructions": |Choice\(|Score\()"(.+?)"|^ +instructions: (.+)', re.MULTILINE)


def _question(entry):
    return check_question({"type": "noul", "instructions": entry} if isinstance(entry, str) else entry, "q")


def _cited(instructions, state, unsent=()):
    return citation_warnings({"q": Noul(instructions)}, state, unsent)


@pytest.mark.parametrize(("rule", "entry"), BAD, ids=str)
def test_a_bad_question_trips_its_rule_in_one_short_line(rule, entry):
    question = _question(entry)
    sentences = sentences_of(question)
    tripped = [one.__name__ for one in INSTRUCTION_RULES if sentences and one(question, sentences)]
    tripped += [one.__name__ for one in CRITERIA_RULES if one(question)]
    assert tripped == [rule]
    [line] = wording_warnings({"name" * 50: question})
    assert line.startswith("name")
    assert len(line) <= 200


@pytest.mark.parametrize("entry", CORPUS["good"], ids=str)
def test_a_good_question_gets_no_warning(entry):
    assert wording_warnings({"q": _question(entry)}) == []


def test_every_rule_has_bad_questions():
    assert set(CORPUS["bad"]) == {rule.__name__ for rule in INSTRUCTION_RULES + CRITERIA_RULES}


def test_the_documented_requests_get_no_warning():
    examples = [example for example in live_check.documented_examples() if "questions" in example.arguments]
    assert len(examples) > 20
    for example in examples:
        questions = check_questions(example.arguments["questions"])
        assert wording_warnings(questions) == [], example.where
        if "state" in example.arguments:
            assert citation_warnings(questions, example.arguments["state"]) == [], example.where


def test_the_questions_in_commands_and_snippets_get_no_warning():
    patterns = ("README.md", "docs/*.md", "commands/*.md", "skills/**/*.md", "examples/*.md")
    text = "\n".join(path.read_text(encoding="utf-8") for pattern in patterns for path in TOP.glob(pattern))
    questions = [Noul(found[2]) for found in _NOUL_IN_PROSE.finditer(text)]
    for found in _INSTRUCTIONS.finditer(text):
        asked = found[1] or found[2]
        is_open = asked.startswith(("Wh", "How"))
        questions.append(Choice(asked, {"one": None, "other": None}) if is_open else Noul(asked))
    assert len(questions) > 50
    assert wording_warnings({question.instructions: question for question in questions}) == []


def test_the_shipped_examples_and_the_plugins_own_questions_get_no_warning():
    requests = [
        yaml.load(path.read_text(encoding="utf-8"), yaml.BaseLoader) for path in (TOP / "examples").rglob("*.yaml")
    ]
    cases = map(json.loads, (TOP / "examples/coding-decisions.jsonl").read_text(encoding="utf-8").splitlines())
    requests += [{"state": case["state"], "questions": {case["id"]: case["question"]}} for case in cases]
    requests.append({"state": {"page": "Hello."}, "questions": web_screen._QUESTIONS})
    requests.append({"state": live_check._STATE, "questions": live_check._QUESTIONS})
    for request in requests:
        questions = check_questions(request["questions"])
        assert wording_warnings(questions) == []
        assert citation_warnings(questions, request.get("state", ROW)) == []


def test_a_question_gets_at_most_two_lines():
    question = Choice("Is it not unsafe? Explain why.", {"A": "Same", "B": "Same"})
    assert len(wording_warnings({"q": question})) == 2


def test_the_warnings_past_eight_are_counted():
    lines = wording_warnings({f"q{n}": Noul("risky?") for n in range(20)})
    assert lines[8:] == ["12 more warnings about wording not shown."]


def test_the_largest_requests_are_checked_quickly():
    questions = {f"q{n}": Noul(f"Does `item.field_{n}` or `other_{n}` name a product?") for n in range(2_000)}
    for piece in ("is it and ", "`", " '", "how a ", "`a` ", "[1", "what is ", "```x"):
        questions[piece] = Noul(piece * 50_000)
    questions["wide"] = Choice("Which?", {f"name {n}": f"{'word ' * 200}{n}" for n in range(255)})
    started = time.process_time()
    wording_warnings(questions)
    citation_warnings(questions, {"item": {f"column_{n}": None for n in range(1_000)}})
    assert time.process_time() - started < 3


@pytest.mark.parametrize(
    ("cited", "state", "advice"),
    [
        ("item.body", ROW, "Cite one of its fields: text, customer_name, meta."),
        ("status", ROW, 'Add "status" to fields.'),
        ("item.Status", ROW, 'Add "Status" to fields.'),
        ("customerName", ROW, "Did you mean `item.customer_name`?"),
        ("tikcet", {"ticket": "Hello"}, "Did you mean `ticket`?"),
        ("tickets", {"ticket": "Hello"}, "Did you mean `ticket`?"),
        ("mesage", {"message": "Hello"}, "Did you mean `message`?"),
        ("item", {"ticket": "Hello"}, "Cite one of its fields: ticket."),
        ("order.total", {"order": {"id": 1}}, "Cite one of its fields: id."),
        ("context.rules", ROW | {"context": {"policy": "Be kind"}}, "Cite one of its fields: policy."),
    ],
)
def test_a_cited_field_that_is_not_sent_gets_a_warning(cited, state, advice):
    [line] = _cited(f"Is `{cited}` polite?", state, ["status"])
    assert line.startswith(f"q: `{cited}` ")
    assert line.endswith(advice)


@pytest.mark.parametrize(
    ("cited", "state"),
    [
        *[(code, ROW) for code in ("eval", "os.system", "TODO", "test", "item.get()", "context.Background")],
        *[(field, ROW) for field in ("item", "text", "item.text", "item.Text", "item.meta.author", "meta.author")],
        ("content", ROW | {"context": None}),
        ("context.rules", ROW | {"context": None}),
        ("context", {"item": {"context": None}}),
        ("item.price", {"item": ""}),
        ("item.user.name", {"item": {"user.name": None}}),
        ("item", "Plain text"),
        ("item", {"code": "for item in cart: pass"}),
        ("users", {"user": "Ann", "query": "select * from users"}),
        ("orders[0].id", {"orders": [{"id": 1}]}),
        ("Config.load", {"config": {"debug": True}}),
        ("context", "def run(context): pass"),
    ],
)
def test_code_and_real_fields_get_no_warning(cited, state):
    assert _cited(f"Does it use `{cited}`?", state) == []


def test_instructions_may_cite_their_own_fields():
    assert _cited({"item": "a", "context": "b", "question": "Does `item` fit `context`?"}, {"goal": "c"}) == []


@pytest.mark.parametrize("state", [ROW, {"item": ""}, "Plain text", {"ticket": "Hello"}])
@pytest.mark.parametrize("cited", ["context", "context.policy"])
def test_citing_context_when_there_is_none_is_refused(cited, state):
    with pytest.raises(JevError, match=r"context or context_source.*drop the backticks"):
        _cited(f"Does it follow `{cited}`?", state)


def test_an_ask_warns_every_time_and_still_answers(jev):
    for _ in range(2):
        result = jev.ask({"ticket": "Help"}, {"urgent": {"type": "noul", "instructions": "risky?"}})
        assert "urgent" in result["answers"]
        assert result["bridge"]["warnings"][0].startswith('urgent: "risky?" is a fragment.')


def test_a_warning_quotes_no_secret(jev):
    token = "ghp_" + "a1B2c3D4e5F6" * 3
    result = jev.ask("Help", {"q": {"type": "noul", "instructions": f"What is {token}?"}})
    assert "a1B2c3" not in result["bridge"]["warnings"][0]


def test_an_ask_names_the_field_that_its_set_holds_back(jev, project):
    path = project / ".jev/questions/held.yaml"
    path.parent.mkdir(parents=True)
    questions = {"q": {"type": "noul", "instructions": "Is `item.title` rude?"}}
    path.write_text(json.dumps({"fields": ["text"], "questions": questions}), encoding="utf-8")
    result = jev.ask({"text": "Help", "title": "Now"}, set="held")
    assert result["bridge"]["warnings"] == ['q: `item.title` is a column that is not sent. Add "title" to fields.']


def test_a_refused_ask_sends_nothing(jev, api):
    with pytest.raises(JevError, match="cites `context`"):
        jev.ask("Help", {"q": {"type": "noul", "instructions": "Does it follow `context`?"}})
    assert api.totals.requests == 0


def test_a_sent_column_that_holds_the_options_is_named(jev, project):
    write_csv(project / "t.csv", [("text", "owner"), *tickets(40)])
    for arguments in ({"dry_run": True}, {}):
        assert any('"owner" holds the options' in w for w in jev.map("t.csv", {"team": TEAM}, **arguments)["warnings"])
    assert "warnings" not in jev.map("t.csv", {"team": TEAM}, fields=["text"])
