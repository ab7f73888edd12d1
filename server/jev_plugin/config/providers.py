"""Where requests go, and what differs between the providers."""

import ipaddress
import re
from dataclasses import dataclass
from functools import lru_cache
from urllib.parse import quote, urlsplit

from jev_plugin.config.settings import Settings
from jev_plugin.errors import invalid

_ROOTS = {
    "typesafe": "https://api.typesafe.ai/v1",
    "openrouter": "https://openrouter.ai/api/v1",
    "vercel": "https://ai-gateway.vercel.sh/typesafe/v1",
    "cloudflare": "https://api.cloudflare.com/client/v4",
}
_LATEST = {
    "typesafe": "jev-latest",
    "openrouter": "~typesafe/jev-latest",
    "vercel": "typesafe-ai/jev",
    "cloudflare": "typesafe/jev",
}
_NAMESPACES = {"openrouter": "typesafe/", "vercel": "typesafe-ai/", "cloudflare": "typesafe/"}
_JEV = re.compile(r"(?:^|/)jev(?:-(?:latest|preview|\d.*))?$")
_VERSION = re.compile(r"\d+\.\d+")


@lru_cache(maxsize=64)
def is_jev(model: str) -> bool:
    """Only Jev is known to answer each question of a request on its own."""
    return bool(_JEV.search(model))


@lru_cache(maxsize=64)
def names_a_version(model: str) -> bool:
    return bool(_VERSION.search(model))


@dataclass(frozen=True)
class Endpoint:
    provider: str
    url: str
    models_url: str | None
    is_loopback: bool
    default_model: str

    @classmethod
    def of(cls, settings: Settings) -> "Endpoint":
        provider = settings.provider
        root = (settings.base_url or _ROOTS[provider]).rstrip("/")
        is_loopback = _check_url(root)
        url, models_url = f"{root}/systemone", f"{root}/models"
        if provider == "openrouter":
            models_url += "?output_modalities=decisions"
        if provider == "cloudflare":
            if not settings.cloudflare_account:
                raise invalid(f"JEV_PROVIDER is cloudflare, so add CLOUDFLARE_ACCOUNT_ID to {settings.env_file}.")
            url = f"{root}/accounts/{quote(settings.cloudflare_account, safe='')}/ai/run"
        listing = None if provider == "cloudflare" else models_url
        return cls(provider, url, listing, is_loopback, settings.model or _LATEST[provider])

    def model_name(self, model: str | None) -> str:
        """The provider's spelling, so that a question set that names `jev-1.14.0` works everywhere."""
        model = (model or "").strip() or self.default_model
        if self.provider == "typesafe" or "/" in model or not is_jev(model):
            return model
        if model == "jev-latest":
            return _LATEST[self.provider]
        return _NAMESPACES[self.provider] + (model.removesuffix(".0") if self.provider == "openrouter" else model)

    def body(self, model_json: str, state_json: str, questions_json: str) -> bytes:
        content = f'"state":{state_json},"questions":{questions_json}'
        if self.provider == "cloudflare":
            content = f'"input":{{{content}}}'
        return f'{{"model":{model_json},{content}}}'.encode()


def _check_url(url: str) -> bool:
    """Whether the address is on this machine. Anywhere else, the key travels only over HTTPS."""
    fix = "Correct TYPESAFE_BASE_URL or TYPESAFE_API_URL."
    try:
        parts = urlsplit(url)
        host, _ = parts.hostname or "", parts.port
    except ValueError:
        raise invalid(f"The endpoint is not a URL. {fix}") from None
    if parts.username or parts.password or parts.query:
        raise invalid(f"The endpoint must hold no user, password or query. {fix}")
    try:
        is_loopback = host == "localhost" or ipaddress.ip_address(host).is_loopback
    except ValueError:
        is_loopback = False
    if not host or not (parts.scheme == "https" or (parts.scheme == "http" and is_loopback)):
        raise invalid(f"The endpoint {url} must start with https://, or with http:// on this machine. {fix}")
    return is_loopback
