"""How much a value looks like a secret, rather than a placeholder, a message or a piece of code."""

from jev_plugin.privacy.detection.names import Evidence, SecretName, word_set, words_in
from jev_plugin.privacy.detection.scanning import regex

MASK = r"\[(?:password|secret|token|api key|aws key|github token|private key) \d+\]"

_VARIABLE = (
    r"\$(?:[A-Za-z_]+|[A-Z\d_]+|[a-z]+_\w+|env:\w+)$|\$\w+(?:->|\[|\.[a-z_]+$)|%\w+%|%[-#+\d.]*[sdvqrx](?![A-Za-z\d])"
    r"|[$%#@]\(|\{\{|<%|<\?|[$%#]\{|\{[\w.]*\}|__\w+__$|@[\w.]+@$|[:@][a-z_]+$"
)
_PLACEHOLDER = (
    rf"{_VARIABLE}|.*?(?:\$\{{[\w.:-]+\}}|\{{\{{.*\}}\}}|{MASK})|[\[<{{(].*[\]>}})]$|[\[<{{(][A-Za-z_ -]*$|\W+$"
    r"|(?i:\*{3}|x{4}|\.\.\.|example|your(?:[_ .-]|pass|api|token|secret|key|db)|(?:insert|enter|replace|put)[_ -])"
    r"|.{0,12}(?:\*{4}|\.\.\.$|…)"
)
_LOCATION = r"(?:~|\.{1,2})?/[a-z_.:{}/-]{3}[\w./:{}-]*$|[A-Z]:\\|[a-z][a-z\d+]*://|arn:aws|vault:|(?:class)?path:"
# A call, an attribute, a variable in one letter case, or a variable that is named for what it holds.
_CODE = (
    r"(?:process|self|this|config|settings|env|var)\.|[a-z]+\.[a-z]+\.[A-Za-z]{2}|[A-Z][A-Za-z]+\{"
    r"|[&*!@$]?(?:[A-Za-z_][\w.:]*+[(\[<]|[A-Za-z_]++\d{0,2}(?:(?:[?!]?\.|::|->)[A-Za-z_]++\d{0,2})++!?$"
    r"|[a-z]*+_[a-z\d_]*+$|[A-Z]*+_[A-Z\d_]*+$"
    r"|(?:[a-z]+(?:64)?(?:[A-Z][a-z]+)*(?:Pass(?:word)?|Pwd|Secret|Token|Key)|password|token|secret|key)(?:[A-Z][a-z]+)*\d?$)"
    r"|[&*!][A-Za-z_]+$"
    r"|(?:null|true|false|![01])[,;)}]|[a-z]\.\w+[?,;]|.{0,60}\)\.[a-z]{3}"  # statements with no space between them
)
# A quantity, a date, a version, an address, a file or a ticket's number.
_EVERYDAY = (
    r"1Password$|\d+(?:[.,-]\d+)?(?:[-+][a-z-]+|[a-zA-Z]{1,2}"
    r"|(?:sec|min|hour|day|week|month|year|time|char|digit|bit|byte)[a-z]*)$"
    r"|\d+(?:[-/.:T]\d+)+Z?$|v?\d+(?:\.\d+)+[\w.-]*$"
    r"|[\w.+-]+@[a-z\d-]+(?:\.[a-z]{2,})+$|[\w./-]+\.(?:pem|key|crt|json|txt|ya?ml|p12|jks|png|html?|js|py|go|rs)$"
    r"|[\w-]+:\d+\.\d+|sha\d+[-:]|[A-Za-z]+\.[A-Za-z]+/[a-z]|[\w.]*(?:Private|Public)Key"
    r"|0x[\da-f]{1,16}$|[A-Z]{2,8}-\d{1,6}$|(?i:(?:base|sha|aes|utf|rsa|hs|rs|es|u?int|float|argon|pbkdf|oauth|ed|md)-?\d+(?:[a-z]{0,2}"
    r"|(?:-[a-z]+\d*)+))$"
)
# Letters that words seldom put side by side, or those of a hexadecimal number.
_UNLIKE_A_WORD = r"[^aeiouy]{5}|q[^ul]|[jv][^aeiouys]|z[^aeiouyz]|[^aeioubdn]j|[^aeioun]x|[^aeioucns]q|uu|yy|^[a-f]+$"
# What stands beside "password" in results, forms, surveys and types.
_ORDINARY_WORDS = word_set("""
    null none nil nan true false yes no n a na ok okay pass passed fail fails failed failure succeeded success
    successful error errors pending done complete completed skipped blocked cancelled canceled timeout unknown
    invalid valid incorrect correct wrong required optional missing empty blank set unset reset changed unchanged
    updated expired locked enabled disabled accepted rejected denied approved verified revoked active inactive
    hidden redacted filtered masked removed omitted encrypted hashed provided present sent saved forgot forgotten
    lost works working broken mismatch weak strong medium high low easy hard difficult impossible simple good bad
    poor fair fine great excellent neutral agree disagree satisfied dissatisfied confusing never always sometimes
    often rarely daily weekly monthly yearly maybe very somewhat not too password passwd passphrase string str text
    bytes bool boolean number integer object any undefined secretstr secretbytes securestring varchar char value
    data input self this await function lambda new old current confirm inherit todo tbd passwort kennwort
    wachtwoord senha heslo parola salasana adgangskode passord lozinka geslo parool contrasenya""")
_SENTENCE_WORDS = word_set("""
    the a an is are was were be been must should shall can cannot could will do does did has have not no to of for
    in on at with and or if it i we you your this that please enter type very too least""")


def is_secret(name: SecretName, value: str, at_least: Evidence = Evidence.ANY) -> bool:
    """Whether a literal is a secret, given the name that it stands under."""
    if len(value) < 4 or is_placeholder(value):
        return False
    if name.kind == "pin":
        return value.isdigit() and len(value) <= 8
    if regex(_LOCATION).match(value):
        return False
    needs = max(name.needs, at_least)
    if needs == Evidence.GENERATED:
        return looks_generated(value)
    if needs == Evidence.ANY:
        return _is_passphrase(name, value) if " " in value else not _is_label(name, value)
    if name.kind in ("password", "secret"):
        return looks_mixed(value)
    is_long_number = value.isdigit() and name.is_direct
    is_long_run = len(value) >= 24 and regex(r"[a-z]+|[A-Z]+").fullmatch(value) is not None
    return len(value) >= 8 and (looks_mixed(value) or is_long_number or is_long_run)


def kind_of(name: SecretName) -> str:
    return "password" if name.kind == "pin" else name.kind


def is_placeholder(value: str) -> bool:
    return regex(_PLACEHOLDER).match(value[:300]) is not None


def is_variable(value: str) -> bool:
    return regex(rf"{_VARIABLE}|[\[<{{]|\*{{3}}").match(value) is not None


def is_code(value: str) -> bool:
    """Whether text without quotes is an expression. A key with dots or underscores in it can pass for one."""
    if not regex(_CODE).match(value):
        return False
    parts = regex(r"[A-Za-z\d]+").findall(value)
    return not any(len(part) >= 12 and looks_generated(part) for part in parts)


def is_caption(value: str) -> bool:
    """Whether it reads like the text of a button or a label: several words, with a capital first."""
    return regex(r"[A-Z][A-Za-z]*+(?:[ -][A-Za-z]++)++").fullmatch(value) is not None


def looks_mixed(value: str) -> bool:
    """Whether it is one word that mixes letters with digits or symbols, as people's passwords do."""
    if len(value) < 6 or regex(r"\s").search(value) or regex(_EVERYDAY).match(value[:300]):
        return False
    if not regex(r"[A-Za-z]").search(value) or regex(r"[\u3000-\u9fff]").search(value):
        return False
    if regex(r"\d|[A-Za-z][!@#$%^&*]++[A-Za-z]").search(value):
        return True
    switches, share_in_words = _shape(value)
    return value.isascii() and switches >= 3 and share_in_words < 0.7


def looks_generated(value: str) -> bool:
    """Whether it keeps switching between capitals, small letters and digits, and is mostly not words."""
    value = value[:300]
    if len(value) < 10 or not regex(r"[!-~]+").fullmatch(value) or regex(_EVERYDAY).match(value):
        return False
    if regex(r"(?i)[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12}").fullmatch(value):  # a UUID
        return True
    switches, share_in_words = _shape(value)
    if regex(r"\d").search(value):
        return switches >= 3 and share_in_words < 0.6
    return switches >= 4 and share_in_words < 0.5


def _shape(value: str) -> tuple[int, float]:
    """How often the kind of character changes within a run, and the share of the characters that form words."""
    pieces = regex(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+").findall(value)
    switches = len(pieces) - len(regex(r"[A-Za-z\d]+").findall(value))
    in_words = sum(len(piece) for piece in pieces if _reads_as_a_word(piece.lower()))
    return switches, in_words / max(sum(map(len, pieces)), 1)


def _reads_as_a_word(piece: str) -> bool:
    has_a_vowel = regex(r"[aeiouy]").search(piece) is not None
    return len(piece) >= 3 and has_a_vowel and not regex(_UNLIKE_A_WORD).search(piece)


def _is_label(name: SecretName, value: str) -> bool:
    """Whether one word describes the secret, as in `"password": "required"` or `DB_PASSWORD = "db.password"`."""
    if value.lower().rstrip("!?") in _ORDINARY_WORDS:
        return True
    if regex(r"\d").search(value):
        return regex(r"[~^]?\d+\.\d+\.\d+").fullmatch(value) is not None  # the version of a package
    if not value.isascii():
        return not regex(r"[a-z]|.*[!@#$%^&*]").match(value)  # most likely "password" in another language
    if not regex(r"[A-Za-z_.:|/-]+").fullmatch(value):
        return False
    words = words_in(value)
    if all(word in _ORDINARY_WORDS or (word in name.words and name.words[-1] in words) for word in words):
        return True
    is_name_of_a_setting = "." in value or ("_" in value and value.isupper())
    return is_name_of_a_setting and name.words[-1] in words


def _is_passphrase(name: SecretName, value: str) -> bool:
    """Whether several words are a secret rather than a prompt, a message or an answer."""
    if len(value) > 200 or "\n" in value:
        return False
    parts = value.split()
    if len(parts) == 1:
        return not _is_label(name, parts[0])
    words = set(words_in(value))
    is_sentence = not _SENTENCE_WORDS.isdisjoint(words)
    if any(map(looks_generated if is_sentence else looks_mixed, parts)):
        return True
    if not regex(r"[A-Za-z][A-Za-z\d !-]*").fullmatch(value) or "pass" in value.lower() or name.words[-1] in words:
        return False
    if name.words[-1].endswith("phrase") and value.islower():
        return True
    is_answer = len(parts) < 4 and not _ORDINARY_WORDS.isdisjoint(words - {"correct"})
    return not is_sentence and not is_answer and (name.kind == "password" or value.islower())
