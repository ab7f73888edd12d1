"""What goes into the judge, and what comes out."""

import math
import time
from collections.abc import Sequence
from dataclasses import dataclass, field

from jev_plugin.api.client import Attempts, Notify
from jev_plugin.errors import JevError
from jev_plugin.jsontext import Json, encode
from jev_plugin.model.answers import Answer
from jev_plugin.model.questions import Question
from jev_plugin.model.tokens import QUESTION_OVERHEAD, REQUEST_OVERHEAD, estimate_tokens
from jev_plugin.store.database import now_ms


@dataclass(slots=True)
class Request:
    """Checked, masked and already JSON. Only a `Form` makes one."""

    state: str
    ids: Sequence[str]
    questions: Sequence[str]
    shapes: Sequence[Question]
    is_packed: bool = False

    def only(self, positions: Sequence[int]) -> "Request":
        return Request(
            self.state,
            [self.ids[n] for n in positions],
            [self.questions[n] for n in positions],
            [self.shapes[n] for n in positions],
            self.is_packed,
        )

    def questions_json(self) -> str:
        return (
            "{"
            + ",".join(f"{encode(name)}:{asked}" for name, asked in zip(self.ids, self.questions, strict=True))
            + "}"
        )

    def estimated_tokens(self) -> int:
        asked = estimate_tokens("".join(self.questions)) + QUESTION_OVERHEAD * len(self.questions)
        return REQUEST_OVERHEAD + estimate_tokens(self.state) + asked


@dataclass(slots=True)
class Outcome:
    version: str  # the model version behind every answer
    by_position: dict[int, Answer] = field(default_factory=dict)
    input_tokens: float = 0
    output_tokens: float = 0
    latency_ms: float = 0
    reused: int = 0  # answers that this caller did not pay for
    reused_input_tokens: float = 0
    reused_output_tokens: float = 0

    @property
    def answers(self) -> list[Answer]:
        return [self.by_position[position] for position in range(len(self.by_position))]

    def add(self, answers: dict[int, Answer], input_tokens: float, output_tokens: float) -> None:
        self.by_position |= answers
        self.input_tokens += input_tokens
        self.output_tokens += output_tokens

    def reuse(self, answers: dict[int, Answer], input_tokens: float, output_tokens: float) -> None:
        self.by_position |= answers
        self.reused += len(answers)
        self.reused_input_tokens += input_tokens
        self.reused_output_tokens += output_tokens

    def move_to(self, version: str) -> list[int]:
        """Drops the answers of any other version, and returns their positions."""
        if version == self.version:
            return []
        dropped, self.by_position, self.version = sorted(self.by_position), {}, version
        self.reused, self.reused_input_tokens, self.reused_output_tokens = 0, 0, 0
        return dropped


@dataclass(slots=True)
class Job:
    """One tool call or command, and its running account."""

    name: str  # ask, map, eval or hook
    id: str
    model: str
    use_cache: bool = True
    is_bulk: bool = False
    max_cost_usd: float = math.inf
    notify: Notify | None = None
    work: bytes | None = None
    ts: int = field(default_factory=now_ms)
    started: float = field(default_factory=time.perf_counter)

    attempts: Attempts = field(default_factory=Attempts)
    requests: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    cost_usd: float = 0
    unconfirmed_usd: float = 0
    reserved_usd: float = 0
    version: str | None = None
    request_id: str | None = None
    extras: Json = field(default_factory=dict)
    storage_trouble: JevError | None = None

    @property
    def elapsed_ms(self) -> float:
        return round((time.perf_counter() - self.started) * 1000, 2)


def dollars(amount: float) -> float:
    """Without the noise of floating point. One token costs about 4e-8."""
    return round(amount, 10)
