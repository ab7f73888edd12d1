"""Secrets that are known by what surrounds them: a key's markers, a URL, a header, a command or a statement."""

import re
from collections.abc import Callable, Iterator
from typing import NamedTuple

from jev_plugin.privacy.detection import form_judges as judges
from jev_plugin.privacy.detection.scanning import Cue, Finding, regex, stretches_near
from jev_plugin.privacy.detection.syntax import QUOTE, QUOTED


class FormRule(NamedTuple):
    name: str
    kind: str
    example: str  # <S> stands for the secret
    cues: tuple[Cue, ...]  # the pattern runs only near one of these
    pattern: str
    judge: Callable[[re.Match[str]], bool]
    each: str | None = None  # where a match holds several secrets, the pattern for one
    reach: int = 320  # how far from a cue the pattern is tried


_KEY_MARKER = r"[A-Z0-9 ]{0,20}PRIVATE KEY(?: BLOCK)?-----"
_AUTHORIZATION = Cue("auth", "orization")
_BEARER = Cue("bearer ")
_SAME_COMMAND = r"(?:[^\n|;&]|(?<=\\)\n){0,300}?"
_ARGUMENT = r"(?P<quote>[\"'])?(?P<secret>(?(quote)[^\"'\n]|(?!-)[^\s\"'`\\])(?(quote)[^\"'\n]|[^\s\"'`\\]){2,256}+)"
_FIRST_ARGUMENTS = r"(?:(?:\"[^\"\n]{0,200}\"|'[^'\n]{0,200}'|[\w.$]{1,40}),\s{0,40}+)"

# These say more than a name does, so they come before the rules that go by name.
SPECIFIC_RULES = (
    FormRule(
        "private key",
        "private key",
        "-----BEGIN " + "PRIVATE KEY-----\n<S><S>\n-----END PRIVATE KEY-----",
        (Cue("key", "-----| block-----"),),
        rf"(?P<secret>-----BEGIN {_KEY_MARKER}"
        rf"(?:(?:[^-]|-(?!----)){{0,16000}}+-{{5,6}}END {_KEY_MARKER}"
        r"|(?:(?:[\s+-]|\\n){1,40}+[A-Za-z0-9+/=]{16,}+)++))",  # a key that was cut off before its end
        judges.has_key_material,
        reach=20_000,
    ),
    FormRule(
        "password in a URL",
        "password",
        "postgres://app:ab/<S>@db/shop",
        (Cue("://", '[^ :/"]*+:'),),
        r"://(?:[^\s:/@\"\[]{0,128}+|[\w.+-]{1,64}+@[\w.-]{1,64}+):(?P<secret>[^\s/\"]{1,256}|(?!//)[^\s@\"]{1,256}+)@",
        judges.url_password,
    ),
    FormRule(
        "authorization header",
        "token",
        "Authorization: Bearer <S>",
        (_BEARER, _AUTHORIZATION),
        r"(?:[Bb](?<![A-Za-z].)(?i:earer)|[Aa](?i:uthorization\W{1,8}(?:basic|token|api-?key|key|bot|oauth|ssws|splunk"
        r"|negotiate|ntlm))) {1,4}(?P<secret>[\w.~+/=-]{8,}+)",
        judges.header_token,
    ),
)

OTHER_RULES = (
    FormRule(
        "token as a URL's user",
        "token",
        "https://<S>@git.example.test/shop.git",
        (Cue("://", '[^ :/@"]*+@'),),
        r"://(?P<secret>[\w-]{10,256}+):?@",
        judges.generated,
    ),
    FormRule(
        "signature or code in a URL",
        "token",
        "https://files.example.test/c?sv=2022&sig=<S>",
        (Cue("sig", "(?:nature)?="), Cue("de=", "(?<=[?&]code=)")),
        r"=(?i:(?<=[^a-z]sig=)|(?<=[?&;, -]signature=)|(?<=[?&]code=))"
        r"(?P<secret>[\w%+/-]{10,}+={0,2})",
        judges.generated,
    ),
    FormRule(
        "webhook URL",
        "token",
        "https://hooks.slack.com/" + "services/T01/B02/<S>",
        (Cue("hook", r"s\.slack\.com/|s/\d|b2/"),),
        r"hook(?:s\.slack\.com/\w{1,20}/\w{1,20}/\w{1,20}(?:/\d{1,20})?|s/\d{10,20}|b2/[\w@-]{1,80}/IncomingWebhook)"
        r"/(?P<secret>[\w-]{10,}+)",
        judges.literal,
    ),
    FormRule(
        "cookie",
        "token",
        "Cookie: id=<S>; theme=dark",
        (Cue("cookie", "[^a-z]"),),
        rf"(?:ookie|OOKIE)(?:{QUOTE}\]?)?(?: ?[:=,] ?| )\[?(?:{QUOTE})?"
        r"(?P<secret>(?:[\w.$-]{1,80}+=[^\s;\"'\\]*+(?:; ?)?)++)",
        judges.session_cookie,
        each=r"(?P<name>[\w.$-]{1,80}+)=(?P<secret>[^\s;]*+)",
    ),
    FormRule(
        "user and password option",
        "password",
        "curl -u admin:<S> https://ci.example.test/job",
        (Cue(" -", "[sklfiv]{0,4}u|-(?:proxy-)?user|-auth"),),
        r" (?:-[sSkLfiv]{0,4}u ?|--(?:user|proxy-user|auth)[ =] ?)[\"']?[\w.@$\\{}/+-]{0,80}+[\"']?:[\"']?"
        r"(?P<secret>[^\s\"'`\\]{3,256}+)",
        judges.http_login,
    ),
    FormRule(
        "MySQL's password option",
        "password",
        "mysql -u root -p<S> shop",
        (Cue(" -", "p"),),
        rf"m(?:ysql|ariadb){_SAME_COMMAND} -p{_ARGUMENT}",
        judges.literal,
    ),
    FormRule(
        "short password option",
        "password",
        "docker login -u ci -p <S> registry.example.test",
        (Cue(" -", "[paw]"),),
        rf"(?:(?:sshpass|[a-z] login|mongo(?:sh|dump|restore)?(?= )){_SAME_COMMAND} -p|redis-cli{_SAME_COMMAND} -a"
        rf"|(?:sqlcmd|bcp |mosquitto_){_SAME_COMMAND} -P|ldap[a-z]{{3,6}} {_SAME_COMMAND}-w)(?: |(?=[\"'])){_ARGUMENT}",
        judges.not_a_port,
    ),
    FormRule(
        "password on standard input",
        "password",
        'echo "<S>" | docker login --password-stdin',
        (Cue("pass", "word-stdin|wd"),),
        rf"echo (?:-n )?[\"']?(?:\w{{1,32}}:)?(?P<secret>[^\s\"'|]{{4,256}}+)[\"']? ?\|{_SAME_COMMAND}"
        r"(?:--password-stdin|chpasswd)",
        judges.literal,
    ),
    FormRule(
        "SQL account",
        "password",
        "CREATE USER app IDENTIFIED BY '<S>';",
        (Cue("identified ", "by|with"),),
        r"(?:IDENTIFIED (?:WITH \w{1,40} )?BY |identified (?:with \w{1,40} )?by (?='))[\"']?"
        r"(?P<secret>(?<=[\"'])[^\"'\n]{3,256}+|(?!PASSWORD|RANDOM)\w[^\s;,\"']{3,256}+)",
        judges.literal,
    ),
    FormRule(
        "PowerShell secure string",
        "password",
        'ConvertTo-SecureString "<S>" -AsPlainText',
        (Cue("-securestring"),),
        rf"-(?i:securestring(?: -(?:string|asplaintext|force)){{0,3}}) {QUOTED}",
        judges.literal,
    ),
    FormRule(
        "user and password arguments",
        "password",
        'requests.get(url, auth=("ann", "<S>"))',
        (Cue("auth", r"\w*+ ?=? ?\("), Cue("cred", r"entials?\("), Cue("login("), Cue("connect", r"(?:ion)?\([^)]")),
        r"(?:uth(?:enticate|entication)?(?: ?= ?)?|redentials?|ogin|onnect(?:ion)?)\(\s{0,40}+"
        rf"{_FIRST_ARGUMENTS}{{1,2}}[\"'](?P<secret>(?=[^\s\"']{{0,64}}?[\dA-Z!@#$%^&*])[^\s\"']{{6,256}}+)[\"']",
        judges.mixed,
    ),
    FormRule(
        "key that signs a JWT",
        "secret",
        'jwt.encode(claims, "<S>")',
        (Cue("jwt.", "sign|verify|encode|decode"),),
        r"jwt\.(?:sign|verify|encode|decode)\((?:\{[^{}]{0,200}+\}|[\w.]{1,40}+), ?"
        r"[\"'](?P<secret>[^\s\"']{4,256}+)[\"']",
        judges.literal,
    ),
    FormRule(
        "password in a Go or Oracle address",
        "password",
        "app:<S>@tcp(db:3306)/shop",
        (Cue("@tcp("), Cue(":thin:")),
        r"(?::thin:\w{1,40}/|:(?=[^\s:\"]{1,128}?@tcp\())(?P<secret>[^\s:\"]{1,128})@",
        judges.not_a_variable,
    ),
    FormRule(
        "Azure client secret",
        "secret",
        "abc8Q" + "~<S>.<S>-abcdefg",
        (Cue("q~"),),
        r"(?<![\w~.-])(?P<secret>[\w~.-]{3}\dQ~[\w~.-]{31,34}+)",
        judges.generated,
    ),
    FormRule(
        "password hash",
        "password",
        "ann:$6$salt$<S><S>",
        (Cue("$", r"2[aby]\$|[156y]\$|apr1\$|argon2"),),
        r"(?P<secret>\$(?:2[aby]|[156y]|apr1|argon2i?d?)\$[\w./+=,$]{20,}+)",
        judges.generated,
    ),
    FormRule(
        "Kubernetes secret",
        "secret",
        "kind: Secret\ndata:\n  url: <S>\n",
        (Cue("secret", "(?<=kind: secret)(?![a-z])"),),
        r"(?m)^(?:kind: Secret\r?\n(?:(?!---|kind:).*+\n){0,40}?(?P<typed>))?(?:data|stringData):"
        r"(?P<secret>(?:\r?\n[ \t].*+)++)(?(typed)|(?=\r?\n(?:(?!---).*+\n){0,4}?kind: Secret\b))",
        judges.base64_or_mixed,
        each=r"(?m): [\"']?(?P<secret>[^\s\"']{4,}+)[\"']?\r?$",
        reach=20_000,
    ),
    FormRule(
        "password in another language",
        "password",
        "パスワードは<S>です",
        (
            *map(Cue, ("パスワード", "密码", "密碼", "비밀번호", "ароль", "contrase", "senha", "kennwort")),
            Cue("pass", "wort|e "),
        ),
        r"(?:(?:パスワード|密码|密碼|비밀번호)[はが是为為는:：= 　「]{1,4}"
        r"|(?i:ароль|contraseña|senha|kennwort|passwort|mot de passe)(?:[\"']? ?[:=]| es| é| ist| lautet| est) ?[\"']?)"
        r"(?P<secret>[!#-&*+./-:?-Z^_a-z~-]{6,256}(?<![.:]))(?![(\[A-Za-z\d_])",
        judges.bare_mixed,
    ),
)

CUES = tuple(dict.fromkeys(cue for rule in SPECIFIC_RULES + OTHER_RULES for cue in rule.cues))


def find(text: str, located: dict[Cue, list[int]], rules: tuple[FormRule, ...]) -> Iterator[Finding]:
    for rule in rules:
        if located.keys().isdisjoint(rule.cues):
            continue
        positions = sorted(position for cue in rule.cues for position in located.get(cue, ()))
        for start, end in stretches_near(text, positions, rule.reach):
            yield from _find_between(rule, text, start, end)


def _find_between(rule: FormRule, text: str, start: int, end: int) -> Iterator[Finding]:
    for match in regex(rule.pattern).finditer(text, start, end):
        candidates = regex(rule.each).finditer(text, *match.span("secret")) if rule.each else [match]
        for candidate in filter(rule.judge, candidates):
            yield Finding(*candidate.span("secret"), rule.kind, rule.name)
