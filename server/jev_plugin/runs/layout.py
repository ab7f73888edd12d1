"""Whether items are packed many to a request, and which go together."""

from bisect import bisect_left
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from jev_plugin.answering.requests import RequestBuilder
from jev_plugin.model.results import Layout, LayoutCheck
from jev_plugin.model.tokens import REQUEST_LIMIT
from jev_plugin.model_names import is_jev
from jev_plugin.runs.texts import Texts

FEWEST_TO_PACK = 200

_WORTHWHILE_SHARE = 0.8  # of what the item would cost alone
_PACK_TOKENS = 12_000
_PACK_QUESTIONS = 128
_LARGEST_PACK_TOKENS = REQUEST_LIMIT * 0.7


@dataclass(frozen=True)
class Packing:
    layout: Layout
    packs_below: int = 0  # a text of fewer tokens is packed, and any other is asked alone
    needs_check: bool = False


def singly(why: str, check: LayoutCheck | None = None) -> Packing:
    return Packing(Layout("single", why, check))


def choose_packing(requested: str, texts: Texts, version: str, earlier_check: LayoutCheck | None) -> Packing:
    """It goes by the whole input, so that a sample is asked in the same way as the full run, and is not paid twice."""
    if not is_jev(version):
        return singly("only Jev is known to answer packed items independently")
    if requested == "single" or (requested == "packed" and not texts):
        return singly("as requested")
    if requested == "packed":
        return Packing(Layout("packed", "as requested"), _smallest_unpacked(texts.builders[0], must_pay=False))
    if len(texts) < FEWEST_TO_PACK:
        return singly(f"under {FEWEST_TO_PACK} distinct items")
    packs_below = _smallest_unpacked(texts.builders[0], must_pay=True)
    if sum(tokens < packs_below for tokens in texts.tokens) < FEWEST_TO_PACK:
        return singly("packing would save little on items of this size")
    packing = Packing(Layout("packed", "cheaper and faster"), packs_below, needs_check=True)
    return after_check(packing, earlier_check) if earlier_check else packing


def after_check(packing: Packing, check: LayoutCheck) -> Packing:
    if check.verdict == "differs":
        return singly("packed answers differed from single ones", check)
    return Packing(Layout("packed", packing.layout.why, check), packing.packs_below)


def into_packs(texts: Texts, numbers: Iterable[int]) -> Iterator[list[int]]:
    builder = texts.builders[0]
    # A large context is paid for once per request, so it is spread over more items.
    room = min(max(_PACK_TOKENS, 4 * builder.shared_tokens), _LARGEST_PACK_TOKENS - builder.shared_tokens)
    most_items = max(1, _PACK_QUESTIONS // len(builder.questions))
    pack: list[int] = []
    tokens = 0
    for number in numbers:
        size = builder.packed_tokens(texts.tokens[number])
        if pack and (tokens + size > room or len(pack) == most_items):
            yield pack
            pack, tokens = [], 0
        pack.append(number)
        tokens += size
    if pack:
        yield pack


def _smallest_unpacked(builder: RequestBuilder, *, must_pay: bool) -> int:
    def stays_alone(tokens: int) -> bool:
        packed = builder.packed_tokens(tokens)
        fits = builder.of_items and builder.shared_tokens + packed <= _LARGEST_PACK_TOKENS
        pays = packed <= _WORTHWHILE_SHARE * builder.single_tokens(tokens)
        return not fits or (must_pay and not pays)

    return bisect_left(range(REQUEST_LIMIT), True, key=stays_alone)
