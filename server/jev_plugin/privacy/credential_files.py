"""Tells a file of credentials by its name and its folders. Names are in lower case, with forward slashes."""

import re
from functools import lru_cache

# Nothing under these is sent.
_PRIVATE_FOLDERS = frozenset(
    {".aws", ".azure", ".ssh", ".gnupg", ".kube", ".docker", ".oci", ".git", ".jev-bridge", ".password-store"}
)
_PRIVATE_CONFIG = re.compile(r"(^|/)(\.config/(gh|rclone|doctl|op|sops)|terraform\.tfstate\.d)/")
# A package of source code may also have one of these names, so under them only source is sent.
_SECRET_FOLDERS = frozenset({"secrets", ".secrets", ".secret", "credentials", ".credentials", "gcloud"})
_SOURCE = re.compile(
    r"""(py[ix]?|[cm]?[jt]sx?|vue|svelte|astro|html?|s?css|go|rs|zig|[ch]|cc|[ch]pp|cs|fs|java|kts?|scala|groovy|clj
      |swift|mm?|dart|rb|php|pl|pm|lua|r|jl|exs?|erl|hs|ml|proto|graphql|tf|bazel|mdx?|rst)""",
    re.VERBOSE,
)
_PACKAGE_FILES = frozenset(
    {"package.json", "tsconfig.json", "pyproject.toml", "py.typed", "cargo.toml", "go.mod", "makefile", "dockerfile"}
)

_NAMES = frozenset(
    {
        *(".netrc", "_netrc", ".npmrc", ".pypirc", ".git-credentials", ".dockercfg", ".dockerconfigjson", ".htpasswd"),
        *(".pgpass", "pgpass.conf", ".my.cnf", ".mylogin.cnf", ".s3cfg", ".boto", ".databrickscfg", "rclone.conf"),
        *(".terraformrc", "credentials.tfrc.json", ".claude.json", ".dev.vars", "token.json", "token.pickle"),
        *(".bash_history", ".zsh_history", ".psql_history", ".mysql_history"),
    }
)
_SUFFIXES = frozenset(
    {
        *("pem", "key", "p8", "p12", "pfx", "ppk", "jks", "keystore", "keytab", "kdbx", "ovpn"),
        *("env", "secret", "secrets", "credentials", "kubeconfig", "tfvars", "tfstate", "tfplan"),
    }
)
_STAGE = "(prod|production|live|stage|staging|dev|development|test|qa|local|private|default)"
_OWNER = "(db|database|mysql|postgres|redis|smtp|root|admin|vault|jwt|api|auth|access|private|secret|client|github)"
_CONFIG = "(json|ya?ml|toml|ini|cfg|conf|config|properties|xml|plist)"
# The slower patterns below are tried only on a name with one of these.
_TELLING_WORD = re.compile("secret|cred|pass|token|key|env|tf|id_|kube|account|adminsdk")
_TELLING_NAME = re.compile(
    rf"""(.*[._-])?(secrets?|credentials?|creds)([._-]{_STAGE}|\.(?!schema\.)[\w-]+)*\.{_CONFIG}  # app-secrets.prod.yml
      | \.?({_STAGE}[._-])?(secrets?|credentials?|creds|passwords?)([._-]{_STAGE})?(\.(txt|csv))?  # passwords.csv
      | [\w-]*[_-]credentials | .*_(accesskeys|credentials)\.csv                   # as AWS names its downloads
      | \.?({_OWNER}[._-]?)+(pass|password|passwd|secret|token|keys?)(\.txt)?      # db_password.txt
      | token\.txt | .*\.env\.{_STAGE} | .*\.(tfvars|tfstate)\.json | kubeconfig([._-]{_STAGE})?(\.ya?ml)?
      | id_(rsa|dsa|ecdsa|ed25519)[\w-]* | ssh_host_\w+_key
      | (service[-_]?account|client_secret|.*firebase-adminsdk).*\.json""",
    re.VERBOSE,
)
# A copy is as secret as its original: `terraform.tfstate.1700000000.backup`.
_COPY_SUFFIXES = frozenset({"bak", "backup", "old", "orig", "save", "copy", "tmp", "swp", "gz", "enc"})


def is_credential_file(folder: str, name: str) -> bool:
    """`folder` is the way to the file, which is empty or ends in a slash."""
    if _is_private(folder) or name.startswith(".env"):
        return True
    name = name.rstrip("~")  # an editor's backup
    stem, _, suffix = name.rpartition(".")
    if stem and (suffix in _COPY_SUFFIXES or suffix.isdigit()):
        return is_credential_file(folder, stem)
    if stem and _is_source(suffix):
        return False
    if _holds_secrets(folder):
        return name not in _PACKAGE_FILES
    if name in _NAMES or (suffix in _SUFFIXES and "." in name):
        return True
    return _TELLING_WORD.search(name) is not None and _TELLING_NAME.fullmatch(name) is not None


@lru_cache(maxsize=256)
def _is_source(suffix: str) -> bool:
    return _SOURCE.fullmatch(suffix) is not None


@lru_cache(maxsize=256)
def _is_private(folder: str) -> bool:
    return not _PRIVATE_FOLDERS.isdisjoint(folder.split("/")) or _PRIVATE_CONFIG.search(folder) is not None


@lru_cache(maxsize=256)
def _holds_secrets(folder: str) -> bool:
    return not _SECRET_FOLDERS.isdisjoint(folder.split("/"))
