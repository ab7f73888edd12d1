"""Decides whether what an assignment rule matched is a secret, from its name, its value and its place in the line."""

import re
from typing import NamedTuple

from jev_plugin.privacy.detection.names import Evidence, SecretName, read_name
from jev_plugin.privacy.detection.scanning import regex
from jev_plugin.privacy.detection.values import is_caption, is_code, is_secret, looks_generated


class Site(NamedTuple):
    """A telling name in a text."""

    name: SecretName
    spelling: str
    before: str  # what is left of it on its line, up to 80 characters


def literal(site: Site, match: re.Match[str]) -> bool:
    return is_secret(site.name, match["secret"])


def mixed(site: Site, match: re.Match[str]) -> bool:
    return is_secret(site.name, match["secret"], Evidence.MIXED)


def generated(site: Site, match: re.Match[str]) -> bool:
    return is_secret(site.name, match["secret"], Evidence.GENERATED)


def bare(site: Site, match: re.Match[str]) -> bool:
    return literal(site, match) and not is_code(match["secret"])


def bare_mixed(site: Site, match: re.Match[str]) -> bool:
    return mixed(site, match) and not is_code(match["secret"])


def _as_a_phrase(site: Site) -> SecretName:
    """The name together with the words that lead up to it: "Reset password" is a step, not a password."""
    lead = regex(r"(?: [A-Za-z]+){1,3}(?![^\s\"'])").match(site.before[::-1])
    return (read_name(lead[0][::-1] + site.spelling) if lead else None) or site.name


def quoted(site: Site, match: re.Match[str]) -> bool:
    if match["sign"].strip() == ":" and regex(r"\? ?[\"']?[\w.]*$").search(site.before[-24:]):
        return mixed(site, match)  # the two arms of `a ? "password" : "text"`
    if match["sign"].strip() == ":" and is_caption(match["secret"]) and not site.name.words[-1].endswith("phrase"):
        return False  # an entry in a file of translations
    name = _as_a_phrase(site) if match["close"] else site.name
    return is_secret(name, match["secret"])


def setting(site: Site, match: re.Match[str]) -> bool:
    value, sign = match["secret"], match["sign"]
    if sign == "=":
        if site.spelling.isupper() and not regex(r"[\w.]++[(\[]").match(value):
            return literal(site, match)
        return bare(site, match)
    if "=" in sign:
        # Code is nearly always indented, and an INI file is not.
        is_unindented = site.before in ("", "+", "-") and not match["more"]
        return bare(site, match) if is_unindented and not value.isdigit() else bare_mixed(site, match)
    if match["more"]:
        return False
    return is_secret(_as_a_phrase(site), value) and not is_code(value)


def part_of_a_string(site: Site, match: re.Match[str]) -> bool:
    has_neighbour = match["next"] or site.before.endswith((";", "&", "?"))
    is_env_entry = site.spelling.isupper() and site.before.endswith(('"', "'"))
    return bool(has_neighbour or is_env_entry or site.spelling.startswith("-")) and bare(site, match)


def second_argument(site: Site, match: re.Match[str]) -> bool:
    """In a list of names, such as `("password", "email")`, the second is no value of the first."""
    if match[0].startswith(","):  # a constant, as in `setopt(curl, CURLOPT_PASSWORD, "…")`
        return site.spelling.isupper() and site.name.is_direct and bare_mixed(site, match)
    if not site.before.endswith(('"', "'", ":", "#")) or regex(r"[A-Z]+(?:_[A-Z\d]+)+$|-").match(match["secret"]):
        return False
    setter = r"(?i)(?:env|define|get|fetch|put|set|property|config|default)\w*\( ?[\"']$"
    if site.spelling.startswith("--") or (len(site.name.words) > 1 and regex(setter).search(site.before)):
        return literal(site, match)
    is_a_pair = regex(r"[(\[{] ?[\"']#?$").search(site.before) is not None
    return bare_mixed(site, match) if is_a_pair else generated(site, match)


def argument(site: Site, match: re.Match[str]) -> bool:
    is_setter = regex(r"(?i)(?:.*\.)?(?:set|with)\w+$|.*\.(?:password|secret|equals)$").match(site.spelling)
    if is_setter and " " not in match["secret"]:
        return literal(site, match)
    return mixed(site, match) if site.name.is_direct else generated(site, match)


def quoted_after_space(site: Site, match: re.Match[str]) -> bool:
    is_declaration = site.spelling.isupper() or site.spelling.startswith("-") or not site.before.strip()
    if is_declaration or site.before.endswith(("with ", "encrypted ", "login ")):
        return literal(site, match)
    return bare_mixed(site, match) if match["quote"] == "`" else mixed(site, match)


def bare_after_space(site: Site, match: re.Match[str]) -> bool:
    if regex(r"-|[a-z_]+=[^=]").match(match["secret"]):
        return False  # the next option, or the next field of a log line
    is_directive = site.spelling == "requirepass" or regex(r"(?:ENV|setenv|SetEnv|\blogin \S+) +$").search(site.before)
    ends_the_option = regex(r" -|[ \t]*(?:\\?\r?\n|$)").match(match.string, match.end())
    is_whole_flag = site.spelling.startswith("--") and ends_the_option
    if is_directive or (is_whole_flag and site.before.strip()):
        return bare(site, match)
    if site.name.kind == "password" or (site.spelling.startswith("-") and site.name.is_direct):
        return bare_mixed(site, match)
    # A sentence about a token is more often followed by an id than by the token.
    return site.name.is_direct and generated(site, match) and not is_code(match["secret"])


def told(site: Site, match: re.Match[str]) -> bool:
    value = match["secret"]
    is_number = value.isdigit() and len(value) >= 6 and site.name.kind == "password" and site.name.is_direct
    return is_number or bare_mixed(site, match)


def default_of_a_variable(site: Site, match: re.Match[str]) -> bool:
    return ("${" in match[0] or site.before.endswith("${")) and literal(site, match)


def fallback(site: Site, match: re.Match[str]) -> bool:
    return " " not in match["secret"] and literal(site, match)


def element(site: Site, match: re.Match[str]) -> bool:
    """`<entry key="password">` holds the password, but `<label for="password">` holds a caption."""
    is_in_an_attribute = site.before.endswith(('"', "'"))
    if is_in_an_attribute and not site.before[:-1].endswith(("name=", "key=")):
        return mixed(site, match)
    return literal(site, match)


def number(site: Site, match: re.Match[str]) -> bool:
    return site.name.kind in ("password", "pin") and literal(site, match)


def rest_of_the_line(site: Site, match: re.Match[str]) -> bool:
    is_passphrase = site.name.words[-1].endswith("phrase") or looks_generated(match["secret"].split()[-1])
    return is_passphrase and not site.before.strip(" \t+-") and literal(site, match)


def listed(site: Site, match: re.Match[str]) -> bool:
    holds_several = site.name.words[-1].endswith("s")
    return (holds_several or site.name.is_direct) and generated(site, match)


def told_in_quotes(site: Site, match: re.Match[str]) -> bool:
    return bare_mixed(site, match) if match["quote"] == "`" else literal(site, match)
