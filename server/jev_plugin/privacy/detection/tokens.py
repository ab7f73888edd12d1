"""Secrets that are known by their prefix, wherever they stand."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from jev_plugin.privacy.detection.scanning import Finding, Scan, regex
from jev_plugin.privacy.detection.values import looks_generated


class TokenRule(NamedTuple):
    name: str
    kind: str
    prefix: str
    body: str
    example: str


def _made_up(length: int) -> str:
    return ("a1B2c3D4e5F6" * 10)[:length]


def _hex(length: int) -> str:
    return _made_up(length).lower()


# These say more than the name that they are given: `password = "ghp_…"` is a GitHub token.
SPECIFIC_RULES = (
    TokenRule("AWS", "aws key", "AKIA|ASIA", r"[0-9A-Z]{16}\b", "AKIA" + _made_up(16).upper()),
    TokenRule("GitHub", "github token", "gh[pousr]_|github_pat_", r"\w{30,}+", "ghp_" + _made_up(36)),
    TokenRule("OpenAI and Anthropic", "api key", "sk-", r"[\w-]{20,}+", "sk-" + _made_up(48)),
    TokenRule("Stripe", "api key", "sk_live_|sk_test_|rk_live_|rk_test_", r"[\w-]{20,}+", "sk_live_" + _made_up(24)),
    TokenRule("Google API", "api key", "AIza", r"[\w-]{20,}+", "AIza" + _made_up(35)),
    TokenRule("Slack", "token", "xox[abprs]-", r"[\w-]{16,}+", "xoxb-" + _made_up(24)),
    TokenRule("GitLab", "token", "glpat-", r"[\w-]{16,}+", "glpat-" + _made_up(20)),
    TokenRule("PyPI", "token", "pypi-Ag", r"[\w-]{16,}+", "pypi-Ag" + _made_up(60)),
    TokenRule("npm and Hugging Face", "token", "npm_|hf_", r"[A-Za-z0-9]{30,}+", "npm_" + _made_up(36)),
    TokenRule(
        "JWT", "token", "eyJ", r"[\w-]{8,}+\.eyJ[\w-]{8,}+\.[\w-]*+", f"eyJ{_made_up(17)}.eyJ{_made_up(20)}.c2ln"
    ),
)

_RANDOM = r"[\w-]{20,}+"
_DOTTED = r"[\w-]{20,}+(?:\.[\w-]++)*+"
_BASE64 = r"[\w+/-]{20,}+={0,2}"


def _token(name: str, prefixes: str, body: str = _RANDOM, kind: str = "token") -> TokenRule:
    """A rule for a service whose tokens are one of a few literal prefixes, then random characters."""
    return TokenRule(name, kind, "|".join(map(re.escape, prefixes.split())), body, prefixes.split()[0] + _made_up(40))


# These give way to the name, and must look random, since a short prefix is also found in identifiers.
OTHER_RULES = (
    _token("1Password", "ops_eyJ", _BASE64),
    _token("age", "AGE-SECRET-KEY-1", kind="private key"),
    _token("Alibaba", "LTAI", r"\w{16,}+", kind="api key"),
    _token("Artifactory", "AKCp cmVmdGtu"),
    _token("Atlassian", "ATATT3 ATCTT3 ATBB", r"[\w=-]{20,}+"),
    _token("AWS session and Bedrock", "IQoJb3JpZ2lu FwoGZXIvYXdz ABSK", _BASE64),
    _token("Bitbucket", "BBDC-", _BASE64),
    _token("Brevo", "xkeysib- xsmtpsib-", kind="api key"),
    _token("Buildkite and CircleCI", "bkua_ CCIPAT_"),
    _token("Cloudflare", "cfat_ cfut_ cfk_"),
    _token("Databricks", "dapi", r"[\w-]{32,}+"),
    _token("DigitalOcean", "dop_v1_ doo_v1_ dor_v1_"),
    _token("Docker", "dckr_pat_ dckr_oat_ SWMTKN-1-"),
    _token("Doppler", "dp.pt. dp.sa. dp.st.", r"[\w.-]{30,}+"),
    _token("Dynatrace", "dt0c01.", _DOTTED),
    _token("Figma", "figd_"),
    _token("Fly.io", "fo1_ fm2_ fm1r_ fm1a_", _BASE64),
    _token(
        "GitLab runner and deploy", "glrt- glrtr- glft- glimt- glagent- glsoat- gldt- glptt- glcbt- gloas- GR1348941"
    ),
    _token("Google OAuth", "ya29. GOCSPX-", r"[\w.-]{20,}+(?<!\.)"),
    _token("Grafana", "glsa_ glc_ eyJrIjoi", _BASE64),
    _token("Heroku", "HRKU-", kind="api key"),
    _token("Linear", "lin_api_", kind="api key"),
    _token("Mailgun", "key-", r"[A-Za-z\d]{32,}+", kind="api key"),
    _token("Meta and Square", "EAAA EAAC EAAG EAAM EAAB", r"\w{36,}+"),
    _token("model hosts", "gsk_ xai- pplx- r8_ nvapi- lsv2_ pcsk_ tvly- tgp_v1_", kind="api key"),
    _token("Netlify", "nfp_"),
    _token("New Relic", "NRAK- NRII-", kind="api key"),
    _token("Notion", "ntn_ secret_", r"[A-Za-z\d]{40,}+"),
    _token("PlanetScale", "pscale_tkn_ pscale_pw_ pscale_oauth_", _DOTTED),
    _token("PostHog", "phx_ phs_"),
    _token("Postman", "PMAK-", kind="api key"),
    _token("Pulumi", "pul-", r"[A-Za-z\d]{40}\b"),
    _token("RubyGems", "rubygems_", kind="api key"),
    _token("SendGrid", "SG.", r"[\w.-]{30,}+(?<!\.)", kind="api key"),
    _token("Sentry", "sntrys_ sntryu_", _BASE64),
    _token("Shopify", "shpat_ shpss_ shpca_ shppa_"),
    _token("Slack app", "xapp- xoxe- xoxc- xoxd-"),
    _token("Sonar", "squ_ sqp_ sqa_"),
    _token("Sourcegraph", "sgp_"),
    _token("Square", "sq0atp- sq0csp-"),
    _token("Stripe webhook", "whsec_", _BASE64, kind="secret"),
    _token("Supabase", "sbp_ sb_secret_"),
    _token("Tailscale", "tskey-", kind="api key"),
    _token("Terraform Cloud", "atlasv1."),
    _token("Vault", "hvs. hvb. hvr."),
    TokenRule("Twilio", "api key", r"SK", r"[a-f\d]{32}\b", "SK" + _hex(32)),
    TokenRule("Telegram", "token", r"AA", r"(?<=\d{8}:AA)[\w-]{30,}+", "123456789:AA" + _made_up(33)),
    _token(
        "private key in base64",
        "LS0tLS1CRUdJTiBQUklW LS0tLS1CRUdJTiBSU0EgUFJJ LS0tLS1CRUdJTiBFQyBQUklW LS0tLS1CRUdJTiBPUEVOU1NI",
        _BASE64,
        kind="private key",
    ),
)

# A token starts a word. It may also follow an escape such as \n, %20 or a colour, or the minus of a diff.
_WORD_START = (
    r"(?m)(?<![A-Za-z\d_-])|(?<=\\[nrt])|(?<=^-)|(?<=%[23][\dA-F])|(?<=\\u00[\da-f]{2})|(?<=[\[;]\dm)|(?<=[\[;]\d\dm)"
)


_ANY_PREFIX = "|".join(rule.prefix for rule in SPECIFIC_RULES + OTHER_RULES)
# The same places, as they look from the start of a long word, which takes in the letters of an escape.
_WORD_WITH_A_PREFIX = rf"(?:[\w-]*+\.)*?(?:[bfnrt]|[23][\dA-F]|u00..|\d\d?m)?-?(?:{_ANY_PREFIX})"


def prefix_positions(scan: Scan) -> list[int]:
    """Where a token may start. Every token begins with a long word, so nothing else is searched."""
    positions = []
    for start, end in scan.long_words():
        if regex(_WORD_WITH_A_PREFIX).match(scan.text, start, end):
            positions += [prefix.start() for prefix in regex(f"(?={_ANY_PREFIX})").finditer(scan.text, start, end)]
    return positions


def find(text: str, positions: list[int], rules: tuple[TokenRule, ...]) -> Iterator[Finding]:
    starts = [position for position in positions if regex(_WORD_START).match(text, position)]
    for rule in rules if starts else ():
        covered = 0
        for start in starts:
            if start >= covered and (match := regex(f"(?:{rule.prefix})(?P<body>{rule.body})").match(text, start)):
                covered = match.end()
                if _is_random(rule, match):
                    yield Finding(start, covered, rule.kind, rule.name)


def _is_random(rule: TokenRule, match: re.Match[str]) -> bool:
    if rule in SPECIFIC_RULES:
        return not match[0].islower() or any(map(str.isdigit, match[0]))  # `sk-learn-is-a-library-for-python` is not
    return looks_generated(match["body"])
