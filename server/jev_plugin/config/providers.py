"""The providers, one record each, and the list prices of hosted models."""

from dataclasses import dataclass

from jev_plugin.model_names import is_jev


@dataclass(frozen=True)
class Provider:
    name: str
    key_variable: str
    root: str
    latest: str = "jev-latest"
    namespace: str = ""  # what it puts before TypeSafe's names for models
    omits_patch_version: bool = False
    has_preview: bool = True
    ask_path: str = "/systemone"
    models_path: str | None = "/models"
    wraps_input: bool = False

    @property
    def is_gateway(self) -> bool:
        return bool(self.namespace)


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
            has_preview=False,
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


def list_price(model: str) -> float | None:
    """In dollars per million input tokens. None for a model that is not known to be hosted."""
    if is_jev(model):
        return 0.042
    return 0.10 if "gpt-6-luna" in model else None
