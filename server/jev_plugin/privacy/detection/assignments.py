"""Secrets that are known by their name: the ways in which languages, files, shells and people give a name a value."""

import re
import string
from collections.abc import Callable, Iterator
from functools import cache
from typing import NamedTuple

from jev_plugin.privacy.detection import assignment_judges as judges
from jev_plugin.privacy.detection.assignment_judges import Site
from jev_plugin.privacy.detection.names import NAME_CUES, SecretName, read_name
from jev_plugin.privacy.detection.scanning import Cue, Finding, regex
from jev_plugin.privacy.detection.syntax import BARE, CLOSE, LIST_ITEM, QUOTE, QUOTED, SIGN, STRING_TYPE, VALUE_KEY
from jev_plugin.privacy.detection.values import is_secret, kind_of

_NAME_CHARACTERS = string.ascii_letters + string.digits + "_.-"
# Most names in source code and in prose are given no literal. Seeing that at once saves trying every rule.
_NO_VALUE = (
    # It is passed along, or called.
    r"[;.)/]|::|,(?! ?[\"'])|\((?:\)|\w++[,.:)])| ?\{\n|\??\n\s{0,80}+(?![\s\"']|(?i:value|type|default))"
    # It is given an expression.
    r"|(?: [:=!]?= |: | => )(?:await |new |[&*!@$])?"
    r"(?:[A-Za-z_][A-Za-z_.:>-]{0,60}+[(\[<][a-zA-Z_ ,.&*$<>()\[\]]{0,120}+[;?{]*+\n|[a-z_.]{1,60}+(?:[,;)]| \{))"
    # A sentence goes on in plain words.
    r"|(?: [A-Z]?[a-z_]{1,30}+[.,]?){2,11}+(?:[\"'][,;)]*+(?: do)?)?\n|(?: [a-z]{1,30}+[.,]?){11}"
    # It is looked up.
    r"|[\"'`]?[\])]++(?:[,;)]|\n|->| \{\n)|[\"'`];"
)
_REST_OF_NAME = rf"(?a)\w++(?:[.-]\w++)*+(?=(?P<no_value>{_NO_VALUE})?)"


Judge = Callable[[Site, re.Match[str]], bool]


class AssignmentRule(NamedTuple):
    name: str
    example: str  # <S> stands for the secret
    pattern: str  # matched where the name ends
    judge: Judge


_ASSIGNED = CLOSE + SIGN
_GAP = r"[ \t]{0,80}+(?:\\?\r?\n[ \t+]{0,80}+)?"  # a formatter moves a long value to the next line
_CALLEE = r"(?:new |&)?[\w.:!]{1,60}+\( ?"
_OR_ELSE = (
    r"(?: {0,2}(?:\|\||\?\?|\?:|or|\{) {0,2}| ?\| ?default[( ]"
    r"|\.(?:unwrap_or|orElse|getOrElse)\(|\.unwrap_or_else\(\|_\| )"
)
_TELLS = (
    r"(?: (?:for|of|on|to|I|i)(?: [\w@.'-]{1,40}+){1,4}?)?"
    r"(?: (?:is|was|to|as|be|(?:has been|is|was) (?:re)?set to|(?:has been|was) changed to|[-–—]|->)"
    r"(?: now| still| currently)?:? {1,2}|'s |:(?!:) {0,2})"
)
_BLOCK = r"(?:: {1,4}[|>][+-]?|:| ?= ?(?:\"\"\"|'''|<<[-~]?\w{1,20}))\r?\n[ \t]{0,80}+"

# The first rule that matches and agrees decides.
RULES = (
    AssignmentRule(
        "quoted value",
        'const API_KEY: &str = "<S>";',
        rf"(?P<close>{CLOSE})(?P<sign>{SIGN}){_GAP}(?:{STRING_TYPE})?{QUOTED}",
        judges.quoted,
    ),
    AssignmentRule(
        "default of a variable",
        "POSTGRES_PASSWORD: ${PG:-<S>}",
        rf"(?:{_ASSIGNED} {{0,8}}[\"']?\$\{{[\w.]{{1,80}}+)?:[-=]?(?P<secret>[^\s{{}}?][^\s{{}}]{{3,256}}+)\}}",
        judges.default_of_a_variable,
    ),
    AssignmentRule(
        "fallback in code",
        'password = process.env.DB || "<S>"',
        rf"(?:{_ASSIGNED} {{0,8}}[\w.$:]{{1,60}}+(?:[(\[][\"'][\w.]{{1,60}}+[\"'])?|{QUOTE})?"
        rf"(?:[)\]]?{_OR_ELSE}|(?<=[\"']), ?default ?= ?){QUOTED}",
        judges.fallback,
    ),
    AssignmentRule(
        "default of a lookup",
        'password = os.getenv("DB", "<S>")',
        rf"{_ASSIGNED} {{0,8}}{_CALLEE}[\"'][\w.]{{1,60}}+[\"'], ?{QUOTED}",
        judges.mixed,
    ),
    AssignmentRule(
        "converted value",
        'key = base64.b64decode("<S>")',
        rf"{_ASSIGNED}{_GAP}(?:{_CALLEE}){{1,3}}{QUOTED}",
        judges.generated,
    ),
    AssignmentRule(
        "name and value",
        '<add key="ApiKey" value="<S>" />',
        rf"{VALUE_KEY}{QUOTED}",
        judges.literal,
    ),
    AssignmentRule(
        "name and value without quotes",
        "- name: DB_PASSWORD\n  value: <S>",
        rf"{VALUE_KEY}(?P<secret>[^\s\"'\\]{{4,512}}+)(?<![,;}})])",
        judges.bare,
    ),
    AssignmentRule(
        "element",
        "<password><S></password>",
        r"(?:[\"']?(?: [\w:]{1,20}=\"[^\"<>]{0,40}\"){0,3}>(?:\s{0,80}<value>)?"
        r"|</(?:key|name)>\s{0,80}<(?:string|value)>)"
        r"\s{0,80}+(?:<!\[CDATA\[)?(?P<secret>(?:(?!\]\]>)[^\s<>]){4,}+)(?:\]\]>)?\s{0,80}+</",
        judges.element,
    ),
    AssignmentRule(
        "second argument", "define('DB_PASSWORD', '<S>');", rf"{QUOTE}? ?, ?{_GAP}{QUOTED}(?!:)", judges.second_argument
    ),
    AssignmentRule("argument", 'ds.setPassword("<S>");', rf"\({_GAP}(?:{STRING_TYPE})?{QUOTED}", judges.argument),
    AssignmentRule(
        "part of a query or a connection string",
        "Server=db;Password=<S>;Uid=app",
        r"(?:=|%3[Dd])(?P<secret>(?:(?![;&][\w ]{1,40}=|%26\w{1,40}%3)[^\s\"'`<>\\]){4,512}?)"
        r"(?=(?P<next>[;&][\w ]{1,40}=|%26\w{1,40}%3)|;?(?:[\"'`<]|\\)|;(?!\S)|\s|$)",
        judges.part_of_a_string,
    ),
    AssignmentRule(
        "words without quotes",
        "passphrase: purple otter <S>",
        r"(?:: | ?= ?)(?P<secret>\w{1,40}+(?: \w{1,40}+){1,23}+)(?=\r?\n|$)",
        judges.rest_of_the_line,
    ),
    AssignmentRule(
        "setting",
        "DB_PASSWORD_PROD=<S>",
        r"(?P<sign>=(?![=>])|[ \t]{0,80}+(?::|[:?]?=)[ \t]{1,80}+)"
        r"(?P<secret>(?![\"'`])(?:(?![;&]\w{1,40}=|\\[nr\"]|[\"'`](?!\w))\S){4,512}+)(?<![,;:)\]}])"
        r"(?=\s|$|\\[nr])(?=(?P<more>[ \t]++[^\s#;])?)",
        judges.setting,
    ),
    AssignmentRule(
        "value inside a line",
        "login failed (user=ann, token=<S>)",
        rf"{_ASSIGNED}[ \t]{{0,80}}+(?:(?:&|!!)\w{{1,40}} )?{BARE}",
        judges.bare_mixed,
    ),
    AssignmentRule(
        "string that runs on",
        'token = "<S>',
        rf"{_ASSIGNED}{_GAP}{QUOTE}{{1,3}}{BARE}",
        judges.generated,
    ),
    AssignmentRule("braces", "Uid=app;Pwd={<S>};", r"=\{(?P<secret>[^\s{}]{4,128}+)\};", judges.bare_mixed),
    AssignmentRule(
        "table cell", "| password | <S> |", rf":? {{1,80}}+\| {{1,80}}+`?{BARE}`? {{1,80}}+\|", judges.bare_mixed
    ),
    AssignmentRule(
        "number",
        '{"password": <N>}',
        rf"{QUOTE}: ?(?P<secret>\d{{4,20}}+)(?![\w.])",
        judges.number,
    ),
    AssignmentRule(
        "block",
        "password: >-\n  <S>\n",
        rf"{_BLOCK}(?P<secret>[^\s\"':]{{4,4096}}+)(?=\r?\n|$|\"\"\"|''')",
        judges.bare_mixed,
    ),
    AssignmentRule(
        "quoted after a space",
        "CREATE USER app WITH PASSWORD '<S>';",
        rf"[ \t]{{1,80}}+{QUOTED}",
        judges.quoted_after_space,
    ),
    AssignmentRule("told in quotes", 'the password is "<S>"', rf"{_TELLS}{QUOTED}", judges.told_in_quotes),
    AssignmentRule("told", "My password is <S> and it fails", rf"{_TELLS}[“‘*]{{0,2}}+{BARE}", judges.told),
    AssignmentRule("after a space", "mysql --password <S> -h db", rf"[ \t]{{1,80}}+\(?{BARE}", judges.bare_after_space),
)
LIST_RULE = AssignmentRule(
    "list",
    'API_KEYS = ["<S>"]',
    rf"{_ASSIGNED}(?: {{0,8}}[\[({{](?P<items>(?:\s{{0,80}}+[\"'][^\s\"']{{1,512}}+[\"'][,:]?){{1,50}}+)"
    r"|(?P<lines>(?:\r?\n[ \t]{0,80}+- [\"']?[^\s\"']{1,512}+[\"']?){1,50}+))",
    judges.listed,
)
VALUE_FIRST_RULE = AssignmentRule(
    "value and name",
    '{"value": "<S>", "name": "DB_PASSWORD"}',
    rf"alue{CLOSE} ?[:=] ?{QUOTED},?\s{{0,80}}+(?:{QUOTE})?(?i:name|key){CLOSE} ?[:=] ?{QUOTE}"
    r"(?P<name>[\w.:-]{1,80}+)",
    judges.literal,
)


def find(text: str, located: dict[Cue, list[int]]) -> Iterator[Finding]:
    positions = sorted(position for cue in NAME_CUES for position in located.get(cue, ()))
    covered = 0
    for site, end in _sites(text, positions):
        if end > covered:
            for finding in _values_at(site, text, end):
                covered = finding.end
                yield finding
    if positions:
        for match in regex(VALUE_FIRST_RULE.pattern).finditer(text):
            name = read_name(match["name"])
            if name and is_secret(name, match["secret"]):
                yield Finding(*match.span("secret"), kind_of(name), VALUE_FIRST_RULE.name)


def _sites(text: str, positions: list[int]) -> Iterator[tuple[Site, int]]:
    """The telling names around these positions, and where each ends."""
    rest_of_name = regex(_REST_OF_NAME).match
    end = 0
    for position in positions:
        if position < end or not (rest := rest_of_name(text, position)):
            continue
        end = rest.end()
        if rest["no_value"] is not None:
            continue
        left = text[max(position - 80, 0) : position].rpartition("\n")[2]
        before = left.rstrip(_NAME_CHARACTERS)
        spelling = left[len(before) :] + rest[0]
        if before.endswith("\\") and spelling[0] in "nrt":  # an escaped line break
            before, spelling = "", spelling[1:]
        if name := _read(before, spelling):
            yield Site(name, spelling, before), end


def _read(before: str, spelling: str) -> SecretName | None:
    """A word such as "key" means little alone, so the one before it counts too: "API key", "trade secret"."""
    if before.endswith(" ") and spelling.lower() in ("key", "pass", "secret"):
        return read_name(before[len(before[:-1].rstrip(_NAME_CHARACTERS)) :] + spelling)
    return read_name(spelling)


@cache
def _rules_for(has_sign: bool) -> list[tuple[AssignmentRule, re.Pattern[str]]]:
    """The rules worth trying after a name, which are fewer where no sign follows it."""
    return [(rule, regex(rule.pattern)) for rule in RULES if has_sign or not rule.pattern.startswith(_ASSIGNED)]


def _values_at(site: Site, text: str, end: int) -> Iterator[Finding]:
    has_sign = regex(_ASSIGNED).match(text, end) is not None
    for rule, pattern in _rules_for(has_sign):
        match = pattern.match(text, end)
        if match and rule.judge(site, match):
            yield Finding(*match.span("secret"), kind_of(site.name), rule.name)
            return
    if has_sign and (listed := regex(LIST_RULE.pattern).match(text, end)):
        for item in regex(LIST_ITEM).finditer(text, *listed.span(listed.lastgroup or 0)):
            if LIST_RULE.judge(site, item):
                yield Finding(*item.span("secret"), kind_of(site.name), LIST_RULE.name)
