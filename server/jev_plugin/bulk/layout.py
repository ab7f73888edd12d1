"""Whether items are packed many to a request, and the sample check that says whether they may be."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice, zip_longest

from jev_plugin.bulk.batch import Piece
from jev_plugin.config.providers import is_jev
from jev_plugin.jsontext import Json
from jev_plugin.model.answers import UNCERTAIN_BELOW, Answer, decode_answers
from jev_plugin.model.tokens import REQUEST_LIMIT

FEWEST_TO_PACK = 200
EARLY_SAMPLE = 24  # drawn blind and asked at once, so that a badly harmed run stops early
LATE_SAMPLE = 40  # drawn from every kind of answer, once all are in
TOLERANCE = 0.05

_SMALLEST_GROUP = 4  # a repeat of one ambiguous item can move by 0.19, which alone must not count as harm
_WORTHWHILE_SHARE = 0.8  # of what the item would cost alone
_PACK_TOKENS = 6_000
_PACK_QUESTIONS = 128
_LARGEST_PACK_TOKENS = REQUEST_LIMIT * 0.7


@dataclass
class Layout:
    used: str
    why: str
    is_forced: bool = False
    needs_check: bool = False
    check: Json | None = None

    def packs(self, piece: Piece) -> bool:
        if self.used == "single":
            return False
        return _fits(piece) if self.is_forced else _pays(piece)

    @property
    def unless_equivalent(self) -> str | None:
        """The layout's name, unless a check has shown that both give the same answers."""
        return None if self.check and self.check["verdict"] == "agrees" else self.used

    def to_json(self) -> Json:
        return {"used": self.used, "why": self.why} | ({"check": self.check} if self.check else {})


def choose_layout(requested: str, whole_input: Sequence[Piece], version: str, earlier_check: Json | None) -> Layout:
    if not is_jev(version):
        return Layout("single", "only Jev is known to answer packed items independently")
    if requested != "auto":
        return Layout(requested, "as requested", is_forced=True)
    if len(whole_input) < FEWEST_TO_PACK:
        return Layout("single", f"under {FEWEST_TO_PACK} distinct items")
    if sum(1 for _ in islice(filter(_pays, whole_input), FEWEST_TO_PACK)) < FEWEST_TO_PACK:
        return Layout("single", "packing would save little on items of this size")
    if earlier_check is None:
        return Layout("packed", "cheaper and faster", needs_check=True)
    return layout_after(earlier_check | {"remembered": True})


def layout_after(check: Json) -> Layout:
    if check["verdict"] == "differs":
        return Layout("single", "packed answers differed from single ones", check=check)
    return Layout("packed", "cheaper and faster", check=check)


def pack(pieces: Iterable[Piece]) -> Iterator[list[Piece]]:
    held: list[Piece] = []
    tokens = 0.0
    for piece in pieces:
        form, size = piece.form, piece.form.packed_tokens(piece.tokens)
        # A large context is paid for once a request, so it is spread over more items.
        room = min(max(_PACK_TOKENS, 4 * form.shared_tokens), _LARGEST_PACK_TOKENS - form.shared_tokens)
        if held and (tokens + size > room or (len(held) + 1) * len(form.questions) > _PACK_QUESTIONS):
            yield held
            held, tokens = [], 0
        held.append(piece)
        tokens += size
    if held:
        yield held


def spread_over_answers(pieces: Iterable[Piece], count: int) -> list[Piece]:
    """The first few of each band of each question's answers in turn, rarest first, so rare answers are always in."""
    bands: dict[tuple[int, int, int], list[Piece]] = defaultdict(list)
    for piece in pieces:
        for question, answer in enumerate(decode_answers(piece.answers or "[]")):
            bands[question, answer.pick, int(answer.certainty * 4)].append(piece)
    in_turn = zip_longest(*(members[:count] for members in sorted(bands.values(), key=len)))
    return list(dict.fromkeys(piece for members in in_turn for piece in members if piece))[:count]


def compare(pairs: Sequence[tuple[Piece, Piece]]) -> Json:
    """Each pair is a packed piece and its twin that was asked alone."""
    answered = [(decode_answers(a.answers), decode_answers(b.answers)) for a, b in pairs if a.answers and b.answers]
    worst = worst_difference(answered)
    verdict = "differs" if worst > TOLERANCE else "agrees" if len(answered) > len(pairs) / 2 else "incomplete"
    return {"verdict": verdict, "items": len(answered), "worst_mean_difference": round(worst, 3)}


def worst_difference(answered: Sequence[tuple[list[Answer], list[Answer]]]) -> float:
    """The mean gap between packed and single probabilities, in the group of answers where it is widest."""
    groups: dict[tuple[int, str], list[float]] = defaultdict(list)
    for question in range(len(answered[0][0]) if answered else 0):
        both = [(packed[question], single[question]) for packed, single in answered]
        picks = [single.pick for _, single in both]
        usual = max(set(picks), key=picks.count) if both[0][0].probabilities else 0
        for packed, single in both:
            gap = max(abs(a - b) for a, b in zip(packed.distribution, single.distribution, strict=True))
            for group in _groups_of(packed, single, usual):
                groups[question, group].append(gap)
    return max((sum(gaps) / max(len(gaps), _SMALLEST_GROUP) for gaps in groups.values()), default=0)


def _groups_of(packed: Answer, single: Answer, usual_pick: int) -> list[str]:
    belongs = {
        "positive": packed.pick != usual_pick or single.pick != usual_pick,
        "uncertain": min(packed.certainty, single.certainty) < UNCERTAIN_BELOW,
    }
    return [group for group, is_member in belongs.items() if is_member] or ["the rest"]


def _fits(piece: Piece) -> bool:
    form = piece.form
    return form.of_items and form.shared_tokens + form.packed_tokens(piece.tokens) <= _LARGEST_PACK_TOKENS


def _pays(piece: Piece) -> bool:
    form = piece.form
    return form.packed_tokens(piece.tokens) <= _WORTHWHILE_SHARE * form.single_tokens(piece.tokens) and _fits(piece)
