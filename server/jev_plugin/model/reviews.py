"""A review as it was given, and which of the reviews of one call or item still stand."""

from collections.abc import Sequence
from dataclasses import dataclass

import msgspec

PERSON = "person"
RULED_OUT = -1  # in place of an outcome: Jev's decision is wrong, and the right one is not known


class Review(msgspec.Struct, frozen=True):
    ts: int
    author: str  # person, agent, or unknown for an import
    audit: bool = False  # the item was drawn at random, not picked
    withdraws: bool = False
    verdict: str | None = None
    note: str | None = None
    expected: dict[str, int] = {}  # each outcome by its position, as in an answer


@dataclass(frozen=True)
class Standing:
    """The reviews of one target that have not been withdrawn."""

    reviews: list[Review]

    @classmethod
    def of(cls, log: Sequence[Review]) -> Standing:
        standing: list[Review] = []
        for review in log:
            if review.withdraws:
                standing = [earlier for earlier in standing if outranks(earlier.author, review.author)]
            else:
                standing.append(review)
        return cls(standing)

    @property
    def verdict(self) -> str | None:
        given = [review for review in self.reviews if review.verdict]
        by_person = [review for review in given if review.author == PERSON]
        return (by_person or given)[-1].verdict if given else None

    @property
    def ends_with_a_repeat(self) -> bool:
        """Whether the last review only gives the same verdict again, as a retried call does."""
        said = [(each.author, each.verdict, each.expected) for each in self.reviews if each.verdict or each.expected]
        return len(said) > 1 and said[-1] == said[-2] and not said[-1][2]

    @property
    def author(self) -> str | None:
        return self.reviews[-1].author if self.reviews else None

    @property
    def ts(self) -> int | None:
        return self.reviews[-1].ts if self.reviews else None

    @property
    def note(self) -> str | None:
        return "\n".join(dict.fromkeys(review.note for review in self.reviews if review.note)) or None


def outranks(author: str, other: str) -> bool:
    return author == PERSON and other != PERSON
