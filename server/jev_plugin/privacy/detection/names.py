"""What the name of a variable, a setting or a column says about its value."""

from enum import IntEnum
from functools import lru_cache
from typing import NamedTuple

from jev_plugin.privacy.detection.scanning import Cue, CueIndex, Scan, regex


class Evidence(IntEnum):
    """How much a value must look like a secret. The less a name says, the more the value has to."""

    ANY = 0  # swordfish
    MIXED = 1  # hunter22
    GENERATED = 2  # random characters


class SecretName(NamedTuple):
    kind: str  # what the mask will say
    needs: Evidence
    words: tuple[str, ...]
    is_direct: bool = False  # it names the secret itself, as `api_key` does and `reset_password` does not


NAME_CUES = (
    Cue("pass", "(?!ed|enger|ing|ive|port|age|ion)"),
    Cue("pw"),
    Cue("secret", "(?!ar)"),
    Cue("token", "(?!iz|is)"),
    Cue("key", "(?!word|board)"),
    Cue("auth", "(?!or(?!i[sz]ation)|entic)"),
    Cue("cred", "(?!it|ib)"),
    Cue("pin", "(?![a-z])|number"),
    Cue("sess", "ionid|id"),
    Cue("salt"),
    Cue("ps", "k|wd"),
    Cue("_pat", "(?![a-z])"),
)
_NAME_INDEX = CueIndex(NAME_CUES)


def word_set(words: str) -> frozenset[str]:
    return frozenset(words.split())


_PASSWORD_ENDINGS = ("password", "passwd", "passphrase", "passcode", "passwort", "pwd", "pswd")
_COMPOUND = r"([a-z]+?)(pass|pw|keys?|token|secret)"
# Which of several it is, or how it is encoded: DB_PASSWORD_PROD is still a password.
_VARIANTS = word_set("""
    prod production prd dev development staging stage stg test qa uat live local sandbox old new current default
    backup value val str string text plain plaintext raw b base hex bytes confirm confirmation again v equals""")
# Something about a secret: TOKEN_URL is no token.
_PROPERTIES = word_set("""
    id ids name names file filename path dir url uri endpoint length len size type kind field label arn ref version
    count format algorithm alg prefix suffix header pattern regex policy expiry expires expiration at ttl timeout
    date time method mode provider class index fingerprint thumbprint usage error message address uuid guid""")
# Words of a question, a step in a test or a message, which only mention a secret.
_MENTIONS = word_set("""
    how what why when where which who whether is are was were do does did has have had can could would should will
    you about of or and if not no without easy ease hard difficulty rate rating satisfaction experience opinion
    feedback reason issue problem question survey reset resetting forgot forgotten forget lost change changed
    changing update updated updating recover create creating enter repeat preferred remember remembered share reuse
    reused use uses used using need needs require requires show hide toggle check verify validate rotate revoke
    invalid wrong incorrect bad weak strong missing empty expired label error err msg prompt hint title placeholder""")
# Whose secret it is.
_ACCOUNTS = word_set("""
    db database sql mysql pg postgres mongo redis rabbit rabbitmq mq amqp mqtt ldap bind smtp imap mail email ftp
    sftp ssh vpn wifi fi wlan proxy admin root user account login auth client app api service server key keystore
    store truststore cert require master my your the new old temp temporary initial default current sudo become""")
_NOT_PASSWORDS = word_set("""
    qa qc smoke regression lint check test tests first second third last final single multi boarding season day
    render shadow compiler high low band all overall inspection exam audit by com sur over under tres en""")
_NOT_SECRETS = word_set("trade top open dirty best favorite favourite victoria victorias s")
_SECRET_KEYS = word_set("""
    api access account private priv secret encryption encrypt decryption crypto cipher signing sign master license
    licence activation client app application subscription auth hmac aes jwt shared admin service server deploy
    webhook consumer openai anthropic stripe sendgrid mailgun""")
_NOT_SECRET_KEYS = word_set("""
    public pub publishable site host primary foreign cache sort partition row range hash idempotency dedup object s
    bucket file issue ticket project order customer record item message translation routing lookup unique surrogate
    natural business composite group map index gpg websocket mon don tur hoc whis hot""")


def words_in(name: str) -> list[str]:
    """`dbPassword2` and `DB_PASSWORD` both give db and password."""
    return [word.lower() for word in regex(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])").findall(name)]


def names_a_secret(field: str) -> bool:
    """Whether a column of this name holds secrets, whatever its values look like."""
    name = read_name(field)
    return name is not None and name.is_direct


def read_name(name: str) -> SecretName | None:
    return _read_name(name[-200:])


@lru_cache(maxsize=4096)
def _read_name(name: str) -> SecretName | None:
    if not _NAME_INDEX.locate(Scan(name)):
        return None
    words = [part for word in words_in(name) for part in _split_compound(word)]
    while len(words) > 1 and words[-1] in _VARIANTS:
        words.pop()
    if not words or "public" in words:
        return None
    if (found := _by_last_word(words, name)) is None:
        return _by_inner_word(words, name)
    if found.is_direct and _only_mentions(words, name):
        return found._replace(needs=max(found.needs, Evidence.MIXED), is_direct=False)
    return found


def _split_compound(word: str) -> tuple[str, ...]:
    """`apikey` gives api and key."""
    compound = regex(_COMPOUND).fullmatch(word)
    return compound.groups() if compound else (word,)


def _only_mentions(words: list[str], name: str) -> bool:
    if name == "requirepass":
        return False  # Redis
    if "?" in name or not _MENTIONS.isdisjoint(words) or regex(r"[Qq]\d+[\W_]").match(name):
        return True
    is_sentence = name.strip().count(" ") > 1
    return is_sentence and len([word for word in words[:-1] if word not in _ACCOUNTS]) > 1


def _by_last_word(words: list[str], name: str) -> SecretName | None:
    def direct(kind: str, needs: Evidence) -> SecretName:
        return SecretName(kind, needs, tuple(words), is_direct=True)

    def possible(kind: str, needs: Evidence = Evidence.GENERATED) -> SecretName:
        return SecretName(kind, needs, tuple(words))

    last = words[-1]
    owner = words[-2] if len(words) > 1 else ""
    if name in ("PWD", "OLDPWD"):  # the shell's working directory, or an ODBC password
        return direct("password", Evidence.MIXED)
    if last.endswith(_PASSWORD_ENDINGS) or (owner, last) in (("pass", "word"), ("pass", "phrase")):
        return direct("password", Evidence.ANY)
    if last in ("pass", "pw"):
        if owner in _NOT_PASSWORDS:
            return possible("password")
        if owner in _ACCOUNTS or (owner and name.isupper() and "_" in name):
            return direct("password", Evidence.ANY)
        return possible("password", Evidence.MIXED)
    if last == "passwords":
        return direct("password", Evidence.MIXED)
    if last == "pin" or (owner == "pin" and last == "number"):
        return possible("pin", Evidence.MIXED)
    if last == "secret" or (owner, last) == ("secret", "key"):
        is_a_heading = " " in name.strip() and owner not in _ACCOUNTS | _SECRET_KEYS  # "Company secret"
        if owner in _NOT_SECRETS:
            return possible("secret")
        return possible("secret", Evidence.MIXED) if is_a_heading else direct("secret", Evidence.ANY)
    if last in ("token", "authorization"):
        is_approval = last == "authorization" and owner not in ("", "proxy", "http", "x", "headers")
        return possible("token") if is_approval else direct("token", Evidence.MIXED)
    if last in ("key", "keys"):
        if owner in _NOT_SECRET_KEYS:
            return None
        return direct("api key", Evidence.MIXED) if owner in _SECRET_KEYS else possible("api key")
    if last in ("secrets", "credential", "credentials", "cred", "creds", "salt", "psk"):
        return possible("secret")
    if last in ("tokens", "auth", "oauth", "pat") or last.endswith(("sessionid", "sessid")):
        return possible("token")
    return None


def _by_inner_word(words: list[str], name: str) -> SecretName | None:
    """Reads a name such as `API_KEY_BILLING`, which ends in something other than the secret."""
    if words[-1] in _PROPERTIES and words[-2:] != ["secret", "id"]:
        return None
    for end in range(len(words) - 1, max(len(words) - 5, 0), -1):
        found = _by_last_word(words[:end], name)
        if found and (found.is_direct or words[end:] == ["data"]):
            is_setting = found.needs == Evidence.ANY and name.isupper() and " " not in name
            return SecretName(found.kind, Evidence.MIXED if is_setting else Evidence.GENERATED, tuple(words))
    return None
