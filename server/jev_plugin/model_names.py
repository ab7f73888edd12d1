"""What a model's name tells about it."""

import re
from functools import lru_cache

_JEV = re.compile(r"(?:^|/)jev(?:-(?:latest|preview|\d.*))?$")
_VERSION = re.compile(r"\d+\.\d+")
# OpenRouter leaves out the patch version, and adds the day of release.
_JEV_VERSION = re.compile(r"(?:typesafe(?:-ai)?/)?jev-(?P<minor>\d+\.\d+)(?P<patch>\.\d+)?(?:-\d{8})?")


@lru_cache(maxsize=64)
def is_jev(model: str) -> bool:
    """Only Jev is known to answer each question of a request on its own."""
    return bool(_JEV.search(model))


@lru_cache(maxsize=64)
def names_a_version(model: str) -> bool:
    return bool(_VERSION.search(model))


def canonical_name(model: str) -> str:
    """TypeSafe's own spelling of a version of Jev. Any other name stays as it is."""
    version = _JEV_VERSION.fullmatch(model)
    return f"jev-{version['minor']}{version['patch'] or '.0'}" if version else model
