"""Masks questions, and lays them out as requests about any number of texts."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from jev_plugin.errors import invalid
from jev_plugin.jsontext import encode, encode_each
from jev_plugin.model.questions import Noul, Question, Questions
from jev_plugin.model.tokens import QUESTION_OVERHEAD, REQUEST_OVERHEAD, estimate_tokens
from jev_plugin.privacy.masking import Masker

_NO_CONTEXT = '"Each question holds its own `item`."'
_PLAIN_QUESTION = Noul("Is this a greeting?")


@dataclass(slots=True)
class Request:
    """Checked, masked and already JSON. Only a `RequestBuilder` makes one."""

    state: str
    wires: Sequence[str]  # each question as it is sent
    questions: Sequence[Question]
    names: Sequence[str] | None = None  # a packed request numbers its questions instead

    @property
    def is_packed(self) -> bool:
        return self.names is None

    @property
    def ids(self) -> Sequence[str]:
        return self.names or [f"q{n}" for n in range(len(self.wires))]

    def only(self, positions: Sequence[int]) -> Request:
        if len(positions) == len(self.wires):
            return self
        names = [self.names[n] for n in positions] if self.names else None
        return Request(self.state, [self.wires[n] for n in positions], [self.questions[n] for n in positions], names)

    def questions_json(self) -> str:
        members = [f"{name}:{wire}" for name, wire in zip(encode_each(list(self.ids)), self.wires, strict=True)]
        return "{" + ",".join(members) + "}"

    def estimated_tokens(self) -> int:
        asked = estimate_tokens("".join(self.wires)) + QUESTION_OVERHEAD * len(self.wires)
        return REQUEST_OVERHEAD + estimate_tokens(self.state) + asked


class RequestBuilder:
    """With `of_items`, each text is an `item` beside the shared `context`. Otherwise it is the whole state."""

    def __init__(self, questions: Questions, masker: Masker, *, of_items: bool = False, context: Any = None) -> None:
        self.of_items = of_items
        self.context = None if context is None else masker.content(context)
        self.context_json = "" if context is None else encode(self.context)
        self.questions = {masker.text(name): masker.question(question) for name, question in questions.items()}
        self._names = list(self.questions)
        self._questions = list(self.questions.values())
        self._wires = [question.wire for question in self._questions]
        self._before_item = f'{{"context":{self.context_json},"item":' if self.context_json else '{"item":'
        self._shared_state = f'{{"context":{self.context_json}}}' if self.context_json else _NO_CONTEXT
        if _outcome_counts(questions) != _outcome_counts(self.questions):
            raise invalid("Two option names are the same once secrets are masked. Name the options by meaning.")

    def single(self, text: str) -> Request:
        state = f"{self._before_item}{text}}}" if self.of_items else text
        return Request(state, self._wires, self._questions, self._names)

    def packed(self, texts: Sequence[str]) -> Request:
        """Each item inside its own question. Items addressed by position in a shared state get mixed up."""
        around_item = self._around_item
        wires = [f"{before}{text}{after}" for text in texts for before, after in around_item]
        return Request(self._shared_state, wires, self._questions * len(texts))

    def harmless(self) -> Request:
        """A request that can fail only for a reason that is no item's fault."""
        if self.of_items:
            return self.single('"Hello."')
        return Request('"Hello."', [_PLAIN_QUESTION.wire], [_PLAIN_QUESTION], ["q"])

    @cached_property
    def shared_tokens(self) -> int:
        """What every request costs before its items and questions."""
        return REQUEST_OVERHEAD + estimate_tokens(self._shared_state)

    @cached_property
    def longest_question_tokens(self) -> int:
        return max(map(estimate_tokens, self._wires))

    def single_tokens(self, item_tokens: int) -> int:
        return self._single_overhead + item_tokens

    def packed_tokens(self, item_tokens: int) -> int:
        """What one item adds to a packed request. It is repeated for each question."""
        return self._packed_overhead + item_tokens * len(self._questions)

    @cached_property
    def _single_overhead(self) -> int:
        return self.single("").estimated_tokens()

    @cached_property
    def _packed_overhead(self) -> int:
        return sum(estimate_tokens(before + after) + QUESTION_OVERHEAD for before, after in self._around_item)

    @cached_property
    def _around_item(self) -> list[tuple[str, str]]:
        def around(question: Question) -> tuple[str, str]:
            asked = "" if question.instructions is None else f',"question":{encode(question.instructions)}'
            criteria = "" if question.criteria is None else f',"criteria":{encode(question.criteria)}'
            return f'{{"type":"{question.type}","instructions":{{"item":', f"{asked}}}{criteria}}}"

        return [around(question) for question in self._questions]


def _outcome_counts(questions: Questions) -> list[int]:
    return [len(question.outcomes) for question in questions.values()]
