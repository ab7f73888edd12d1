"""Where requests go, and how the chosen provider wants them spelt."""

import ipaddress
from dataclasses import dataclass
from urllib.parse import quote, urlsplit

from jev_plugin.config.providers import PROVIDERS, Provider, list_price
from jev_plugin.config.settings import Settings
from jev_plugin.errors import invalid
from jev_plugin.jsontext import encode
from jev_plugin.model_names import canonical_name, is_jev


@dataclass(frozen=True)
class Endpoint:
    provider: Provider
    url: str
    models_url: str | None
    is_loopback: bool
    default_model: str

    @classmethod
    def of(cls, settings: Settings) -> Endpoint:
        provider = PROVIDERS[settings.provider]
        root = (settings.base_url or provider.root).rstrip("/")
        is_loopback = _check_url(root)
        if "{account}" in provider.ask_path and not settings.cloudflare_account:
            raise invalid(f"JEV_PROVIDER is cloudflare, so add CLOUDFLARE_ACCOUNT_ID to {settings.env_file}.")
        url = root + provider.ask_path.format(account=quote(settings.cloudflare_account or "", safe=""))
        models_url = root + provider.models_path if provider.models_path else None
        return cls(provider, url, models_url, is_loopback, settings.model or provider.latest)

    def model_name(self, model: str | None) -> str:
        """The provider's spelling, so that a question set that names `jev-1.14.0` works everywhere."""
        provider, model = self.provider, (model or "").strip() or self.default_model
        if "/" in model and not provider.is_gateway and not self.url.startswith(provider.root):
            return model  # the address may be that of a gateway which wants this very name
        model = canonical_name(model)
        if not provider.is_gateway or "/" in model or not is_jev(model):
            return model
        if model == "jev-latest":
            return provider.latest
        if model == "jev-preview" and not provider.has_preview:
            raise invalid(f"The provider {provider.name} has no jev-preview. Name a version, such as jev-1.16.0.")
        return provider.namespace + (model.removesuffix(".0") if provider.omits_patch_version else model)

    def runs_locally(self, model: str) -> bool:
        """A gateway or a hosted model on loopback is behind a proxy, and still billed."""
        return self.is_loopback and not self.provider.is_gateway and list_price(model) is None

    def body(self, model: str, state_json: str, questions_json: str) -> bytes:
        content = f'"state":{state_json},"questions":{questions_json}'
        if self.provider.wraps_input:
            content = f'"input":{{{content}}}'
        return f'{{"model":{encode(model)},{content}}}'.encode()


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
