"""Jev's answer to one question. Outcomes are held by position, so that no option name has to be stored."""

import math
from collections.abc import Sequence

import msgspec

UNCERTAIN_BELOW = 0.6
MATCH_FROM = 0.7
REFUSED = "null"  # in place of the JSON of an answer that the model would not give

Number = int | float  # the API writes both 1 and 1.0, and an export repeats what it wrote


class Answer(msgspec.Struct, frozen=True, array_like=True, gc=False):
    pick: int  # Jev's own decision, as a position in `Question.outcomes`
    value: Number  # the noul, the chosen option's probability, or the unrounded score
    certainty: Number
    probabilities: tuple[Number, ...]  # empty for a noul

    @classmethod
    def of_noul(cls, probability: float) -> Answer:
        return cls(int(probability >= 0.5), probability, round(abs(2 * probability - 1), 3), ())

    @classmethod
    def of_score(cls, score: float, confidence: float, probabilities: Sequence[float]) -> Answer:
        # Not round(), which sends 0.5 and 2.5 down.
        level = min(math.floor(score + 0.5), len(probabilities) - 1)
        return cls(level, score, confidence, tuple(probabilities))

    @property
    def is_noul(self) -> bool:
        return not self.probabilities

    @property
    def distribution(self) -> Sequence[float]:
        """The probability of each outcome."""
        return self.probabilities or (1 - self.value, self.value)


decode_answer = msgspec.json.Decoder(Answer).decode
decode_answers = msgspec.json.Decoder(list[Answer]).decode


def encode_answers(answers: Answer | Sequence[Answer]) -> str:
    return msgspec.json.encode(answers).decode()
