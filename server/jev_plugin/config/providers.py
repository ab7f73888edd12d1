"""The providers, one record each, and what a model's name tells about it."""

import re
from dataclasses import dataclass
from functools import lru_cache

_JEV = re.compile(r"(?:^|/)jev(?:-(?:latest|preview|\d.*))?$")
_VERSION = re.compile(r"\d+\.\d+")


@dataclass(frozen=True)
class Provider:
    name: str
    key_variable: str
    root: str
    latest: str = "jev-latest"
    namespace: str = ""  # what it puts before TypeSafe's names for models
    omits_patch_version: bool = False
    ask_path: str = "/systemone"
    models_path: str | None = "/models"
    wraps_input: bool = False


PROVIDERS = {
    provider.name: provider
    for provider in (
        Provider("typesafe", "TYPESAFE_API_KEY", "https://api.typesafe.ai/v1"),
        Provider(
            "openrouter",
            "OPENROUTER_API_KEY",
            "https://openrouter.ai/api/v1",
            latest="~typesafe/jev-latest",
            namespace="typesafe/",
            omits_patch_version=True,
            models_path="/models?output_modalities=decisions",
        ),
        Provider(
            "vercel",
            "AI_GATEWAY_API_KEY",
            "https://ai-gateway.vercel.sh/typesafe/v1",
            latest="typesafe-ai/jev",
            namespace="typesafe-ai/",
        ),
        Provider(
            "cloudflare",
            "CLOUDFLARE_API_TOKEN",
            "https://api.cloudflare.com/client/v4",
            latest="typesafe/jev",
            namespace="typesafe/",
            ask_path="/accounts/{account}/ai/run",
            models_path=None,
            wraps_input=True,
        ),
    )
}


@lru_cache(maxsize=64)
def is_jev(model: str) -> bool:
    """Only Jev is known to answer each question of a request on its own."""
    return bool(_JEV.search(model))


@lru_cache(maxsize=64)
def names_a_version(model: str) -> bool:
    return bool(_VERSION.search(model))
