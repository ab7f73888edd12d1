"""Decides whether what a form rule matched is a secret."""

import re

from jev_plugin.privacy.detection.names import read_name
from jev_plugin.privacy.detection.scanning import regex
from jev_plugin.privacy.detection.values import is_code, is_placeholder, is_variable, looks_generated, looks_mixed


def literal(match: re.Match[str]) -> bool:
    value = match["secret"]
    return not is_placeholder(value) and value.lower() not in ("password", "pass", "passwd", "token")


def mixed(match: re.Match[str]) -> bool:
    return looks_mixed(match["secret"]) and literal(match)


def generated(match: re.Match[str]) -> bool:
    return looks_generated(match["secret"]) and literal(match)


def has_key_material(match: re.Match[str]) -> bool:
    return regex(r"[A-Za-z0-9+/]{20}").search(match["secret"]) is not None


def url_password(match: re.Match[str]) -> bool:
    value = match["secret"]
    is_port = regex(r"\d{1,5}(?:/|\?\w{1,40}=|'[,:)\]}])").match(value)  # the @ belongs to something later
    return not is_port and not is_variable(value)


def header_token(match: re.Match[str]) -> bool:
    value = match["secret"]
    if regex(r"\d").search(value) or value.endswith("="):
        return True
    is_words = regex(r"[A-Za-z]+(?:[_-][A-Za-z]+)+\.?|[A-Z]?[a-z]{1,19}\.?").fullmatch(value)
    return not is_words and (len(value) >= 20 or "asic" in match[0])


def session_cookie(match: re.Match[str]) -> bool:
    name = match["name"].lower()
    if name in ("expires", "path", "domain", "max-age") or name.startswith(("_ga", "_gid", "_fbp", "utm_")):
        return False
    if regex("sess|sid|remember|jwt|csrf|xsrf").search(name) or read_name(name):
        return mixed(match)
    return generated(match)


def base64_or_mixed(match: re.Match[str]) -> bool:
    return literal(match) and (match["secret"].endswith("=") or looks_mixed(match["secret"]))


def http_login(match: re.Match[str]) -> bool:
    """`docker run -u 1000:1000` and `-u app:staff` name a user and a group."""
    command = match.string[max(match.start() - 300, 0) : match.start()]
    return literal(match) if regex(r"\b(?:curl|http) ").search(command) else generated(match)


def not_a_port(match: re.Match[str]) -> bool:
    return literal(match) and not regex(r"\d{1,5}(?::\d+)?").fullmatch(match["secret"])


def not_a_variable(match: re.Match[str]) -> bool:
    return not is_variable(match["secret"])


def bare_mixed(match: re.Match[str]) -> bool:
    return mixed(match) and not is_code(match["secret"])
