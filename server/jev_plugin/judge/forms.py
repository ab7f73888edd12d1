"""Masks questions and states, and lays them out as requests."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

from jev_plugin.errors import invalid
from jev_plugin.jsontext import encode
from jev_plugin.judge.work import Request
from jev_plugin.model.questions import Noul, Question, Questions
from jev_plugin.model.tokens import QUESTION_OVERHEAD, REQUEST_OVERHEAD, estimate_tokens
from jev_plugin.privacy.masking import Masker

_NO_CONTEXT = '"Each question holds its own `item`."'
_PLAIN_QUESTION = Noul("Is this a greeting?")


class Form:
    """Questions, ready to be asked about any number of texts.

    With `of_items`, each text is an `item` beside the shared `context`. Otherwise it is the whole state.
    """

    def __init__(self, questions: Questions, masker: Masker, *, of_items: bool = False, context: Any = None) -> None:
        self.masker = masker
        self.of_items = of_items
        self.context = None if context is None else encode(masker.content(context))
        self.questions = {masker.text(name): masker.question(question) for name, question in questions.items()}
        self._ids = list(self.questions)
        self._shapes = list(self.questions.values())
        self._wires = [question.wire for question in self._shapes]
        self._before_item = f'{{"context":{self.context},"item":' if self.context else '{"item":'
        if [len(question.outcomes) for question in questions.values()] != [
            len(shape.outcomes) for shape in self._shapes
        ]:
            raise invalid("Two option names are the same once secrets are masked. Name the options by meaning.")

    def text_of(self, content: Any) -> str:
        return encode(self.masker.fork().content(content))

    def single(self, text: str) -> Request:
        state = f"{self._before_item}{text}}}" if self.of_items else text
        return Request(state, self._ids, self._wires, self._shapes)

    def packed(self, texts: Sequence[str]) -> Request:
        """Each item inside its own question. Items addressed by position in a shared state get mixed up."""
        questions = [before + text + after for text in texts for before, after in self._around_item]
        ids = [f"q{n}" for n in range(len(questions))]
        return Request(self._shared_state, ids, questions, self._shapes * len(texts), is_packed=True)

    def harmless(self) -> Request:
        """A request that can fail only for a reason that is no item's fault."""
        if self.of_items:
            return self.single('"Hello."')
        return Request('"Hello."', ["q"], [_PLAIN_QUESTION.wire], [_PLAIN_QUESTION])

    @cached_property
    def shared_tokens(self) -> int:
        """What every request costs before its items and questions."""
        return REQUEST_OVERHEAD + estimate_tokens(self._shared_state)

    @cached_property
    def longest_question_tokens(self) -> int:
        return max(map(estimate_tokens, self._wires))

    def single_tokens(self, item_tokens: float) -> float:
        return self._single_overhead + item_tokens

    def packed_tokens(self, item_tokens: float) -> float:
        """What one item adds to a packed request. It is repeated for each question."""
        return self._packed_overhead + item_tokens * len(self._shapes)

    @cached_property
    def _single_overhead(self) -> int:
        return self.single("").estimated_tokens()

    @cached_property
    def _packed_overhead(self) -> int:
        return sum(estimate_tokens(before + after) + QUESTION_OVERHEAD for before, after in self._around_item)

    @cached_property
    def _shared_state(self) -> str:
        return f'{{"context":{self.context}}}' if self.context else _NO_CONTEXT

    @cached_property
    def _around_item(self) -> list[tuple[str, str]]:
        def around(question: Question) -> tuple[str, str]:
            asked = "" if question.instructions is None else f',"question":{encode(question.instructions)}'
            criteria = "" if question.criteria is None else f',"criteria":{encode(question.criteria)}'
            return f'{{"type":"{question.type}","instructions":{{"item":', f"{asked}}}{criteria}}}"

        return [around(question) for question in self._shapes]
