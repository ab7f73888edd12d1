"""What a model's tokens cost."""

from jev_plugin.api.replies import Reply
from jev_plugin.config.endpoint import Endpoint
from jev_plugin.config.providers import list_price
from jev_plugin.config.settings import Settings
from jev_plugin.model_names import is_jev

_ASSUMED_USD_PER_MTOK = 0.25  # above every list price that is known, so that a cap errs on the safe side


class Prices:
    def __init__(self, settings: Settings, endpoint: Endpoint) -> None:
        self._settings = settings
        self._endpoint = endpoint
        self._billed_usd_per_mtok: dict[str, float] = {}  # for each model, as a gateway last reported it

    def estimate(self, model: str, tokens: float) -> float:
        usd_per_mtok = self._usd_per_mtok(model)
        return tokens * ((_ASSUMED_USD_PER_MTOK if usd_per_mtok is None else usd_per_mtok) / 1e6)

    def cost_of(self, reply: Reply, model: str, tokens: int) -> float:
        if reply.reported_cost_usd is None:
            return self.estimate(model, tokens) + reply.fee_usd
        cost = reply.reported_cost_usd + reply.fee_usd
        self._billed_usd_per_mtok[_family(model)] = cost / max(1, tokens) * 1e6
        return cost

    def is_assumed(self, model: str) -> bool:
        return self._usd_per_mtok(model) is None

    def warnings(self, model: str) -> list[str]:
        if not self.is_assumed(model):
            return []
        return [
            f"The price of {model} is not known, so costs assume ${_ASSUMED_USD_PER_MTOK} per million tokens. "
            f"Set TYPESAFE_USD_PER_MTOK in {self._settings.env_file}."
        ]

    def _usd_per_mtok(self, model: str) -> float | None:
        if self._endpoint.runs_locally(model):
            return 0
        stated = list_price(model) if self._settings.usd_per_mtok is None else self._settings.usd_per_mtok
        known = [price for price in (stated, self._billed_usd_per_mtok.get(_family(model))) if price is not None]
        return max(known, default=None)


def _family(model: str) -> str:
    """All of Jev's versions and aliases have one price."""
    return "jev" if is_jev(model) else model
