"""Rules about instructions. Each looks for English phrases, which keeps it silent on other languages."""

import re

from jev_plugin.errors import shortened
from jev_plugin.jsontext import as_text
from jev_plugin.model.lint.prose import DATE, THING, asked_text
from jev_plugin.model.questions import Noul, Question

_AUXILIARY = r"(?:is|are|was|were|does|do|did|has|have|can|could|should|would|will)"
_SPAN = rf"(?:{THING}|{DATE})"
_ORDER = r"^(?:please |briefly |(?:can|could) you (?:please )?)?"
# With an object after it, "list" or "count" is a verb. "List prices are shown." is a statement.
_OBJECT = rf"(?:an?|the|this|these|all|every|each|any|its|your|what|why|how|{_SPAN})\b"
_YES_OR_NO = re.compile(rf"{_AUXILIARY}(?:n't)? .*\?$")
_ASKS_FOR_A_JUDGMENT = re.compile(r"\b(?:whether|if|yes|true|probability|likelihood|likely|chance)\b")

_WRITE = re.compile(
    rf"{_ORDER}(write|explain|describe|summari[sz]e|translate|rewrite|draft|generate|extract|list|suggest) {_OBJECT}"
)
_EXPLAIN_TOO = re.compile(r"(?:^|, and |^if so, )(explain|justify) (?:why\b|your (?:answer|reasoning|choice))")

_COUNT = re.compile(rf"{_ORDER}count (?:the|all|how many)\b(?!.* as )")
_HOW_MANY = re.compile(r"how many\b")
_SIZE_LIMIT = re.compile(
    rf"(?:does|is) (?:it|this|the \w+|{_SPAN}) (?:have |contain )?"
    r"(?:(?:more|fewer|less|longer|shorter) than|at least|at most|exactly|over|under) "
    r"\d[\d,]* (?:words|characters|lines|sentences|paragraphs|rows)\b"
)
_NUMBER = re.compile(r"[<>~]? ?\d|(?:two|three|four|five)\b", re.IGNORECASE)

_CALCULATE = re.compile(rf"{_ORDER}(?:calculate|compute|add up|multiply|divide|subtract) {_OBJECT}")
_AGGREGATE = re.compile(r"(?:what is|is|does) the (?:sum|average|median) of\b")
_ADDS_UP = re.compile(rf"(?:do|does) (?:the \w+(?: \w+)?|{_SPAN})(?: in {_SPAN})? (?:add up|sum) to (?:\d|the total)")

_MONTH = r"(?:january|february|march|april|may|june|july|august|september|october|november|december)"
_CALENDAR_DATE = rf"(?:\d{{4}}-\d\d-\d\d|(?:\d\d? )?{_MONTH} \d+|(?:19|20)\d\d\?)"
_NAMED_DATE = rf"(?:{DATE}|the (?:\w+ )?(?:date|deadline|timestamp)(?: (?:in|of) {THING})?)"
_EARLIER = r"(?:before|after|(?:earlier|later|older|newer) than)"
_TWO_DATES = re.compile(rf"(?:is|was) {_NAMED_DATE} {_EARLIER} (?:{_NAMED_DATE}|{_CALENDAR_DATE}|today)")
_AGAINST_A_DATE = re.compile(rf"(?:is|was) (?:it|the \w+|{THING}) (?:\w+ed|sent|due) {_EARLIER} {_CALENDAR_DATE}")
_DATE_WINDOW = re.compile(rf"(?:is|was) {_NAMED_DATE} (?:within|in) the (?:last|past|next) \d+ ")
_DATE_ORDER = re.compile(r"which (?:of the )?dates? (?:is|comes) (?:earlier|later|first)|compare the (?:two )?dates")

_OPEN = re.compile(rf"(?:what|which|who|whose|why|how) .*\?$|(?:what|which|who|why|when|where) {_AUXILIARY} [^,]*[^.]$")
_LEADS_TO_YES_OR_NO = re.compile(rf"[,:;—] ?{_AUXILIARY} ")
_CLASSIFY = re.compile(rf"{_ORDER}(?:rate|rank|classify|categori[sz]e) {_OBJECT}")

# Two words can be a whole question in another language, so a fragment must be known to be English.
_LABEL = (
    r"(?:bug|spam|urgent|urgency|risk|risky|safe|unsafe|toxic|relevant|relevance|refund|duplicate|valid|correct|good|"
    r"bad|ok|done|positive|negative|security|issue|problem|error|priority|complaint|fraud|churn|important|quality|"
    r"sentiment|secure|rude|polite|angry|flaky|broken|stale|breaking|change|billing|phishing|request|needed|review)"
)
_LABELS_ONLY = re.compile(rf"(?:(?:is|a|an|any|high|low|needs) )?{_LABEL}(?: (?:or )?{_LABEL})?\??")
_ENGLISH_WORD = re.compile(r"(?:[a-z]{3,}(?:ful|less|ness|ous|[^eu]ed)|(?:is|has|needs)_\w+)\??")

_NOT = r"(?:\b(?:not|never)|n't)"
_NEGATIVE_WORD = (
    r"(?:un(?:likely|safe|clear|true|able|happy|common|related|important|helpful|usual|reasonable|acceptable)|"
    r"in(?:correct|valid|accurate|complete|consistent|appropriate|secure)|im(?:possible|polite)|irrelevant|"
    r"dissatisfied|fails? to|lack(?:ing)?)"
)
# Only at the head of a question: further on, it may be what the item is said to say.
_SUBJECT = rf"(?:it|this|the \w+|{_SPAN})"
_NOT_NEGATIVE = re.compile(
    rf"(?:{_AUXILIARY} {_SUBJECT} (?:not|never)|{_AUXILIARY}n't {_SUBJECT}|{_SUBJECT} {_AUXILIARY} ?{_NOT}) "
    rf"(?:{_NEGATIVE_WORD}|not|never)\b"
)
_DENIED_DENIAL = re.compile(rf"(?:is it|it is) (?:false|untrue|not true|not the case) that [^,]*(?:{_NOT}|\bno)\b")

_PERSON = r"the (?:customer|user|writer|author|sender)"
_SECOND_QUESTION = re.compile(
    rf"\b(?:and|or|but),? (?:if so, )?(?:{_AUXILIARY} (?:it|they|there|{_SPAN}|{_PERSON})|(?:does|did) the) \w"
)
_SECOND_TOPIC = re.compile(rf"is {_SUBJECT} (?:\w+ and (?:also|about)|about \w+ and also) ")
_SECOND_DEGREE = re.compile(r"how \w+ .*\band how (?!to\b|it\b)\w+ (?:is|are)\b")


def asks_to_write(question: Question, sentences: list[str]) -> str | None:
    found = next(filter(None, map(_EXPLAIN_TOO.search, sentences)), None)
    # An order that comes with criteria or a question may only introduce them: "Describe the tone."
    if question.criteria is None and _is_a_lone_order(sentences):
        found = found or _WRITE.match(sentences[0])
    if not found:
        return None
    return f'Jev cannot {found[1]}: it returns only probabilities. Ask "Does it …?", or offer candidates as a choice.'


def asks_to_count(question: Question, sentences: list[str]) -> str | None:
    # "How many" with the levels none, some and most asks for an impression, and not a count.
    wants_a_number = question.criteria is None or any(_NUMBER.match(as_text(one)) for one in question.criteria)
    opening = sentences[0]
    if _COUNT.match(opening) or _SIZE_LIMIT.match(opening) or (wants_a_number and _HOW_MANY.match(opening)):
        return 'Jev is poor at counting. Count in code, or ask about each thing alone ("Is it a …?") and add up.'
    return None


def asks_to_calculate(question: Question, sentences: list[str]) -> str | None:
    is_an_order = _is_a_lone_order(sentences) and _CALCULATE.match(sentences[0])
    if is_an_order or _AGGREGATE.match(sentences[0]) or _ADDS_UP.match(sentences[0]):
        return "Jev is poor at arithmetic. Calculate in code, and send the result as a field."
    return None


def compares_dates(question: Question, sentences: list[str]) -> str | None:
    if any(form.match(sentences[0]) for form in (_TWO_DATES, _AGAINST_A_DATE, _DATE_WINDOW, _DATE_ORDER)):
        return 'Jev is poor at comparing dates. Compare them in code, or in a map with where: ["created>=2026-01-01"].'
    return None


def open_question_as_noul(question: Question, sentences: list[str]) -> str | None:
    opening = sentences[0]
    if not _is_a_bare_noul(question) or not _is_a_lone_order(sentences) or _LEADS_TO_YES_OR_NO.search(opening):
        return None
    if asks_to_count(question, sentences) or asks_to_calculate(question, sentences):
        return None  # their advice is better
    if _OPEN.match(opening) or _CLASSIFY.match(opening):
        return f'{_quoted(question)} is open, but a noul is yes or no. Use a choice or a score, or ask "Is it …?".'
    return None


def fragment(question: Question, sentences: list[str]) -> str | None:
    if not (_is_a_bare_noul(question) and isinstance(question.instructions, str) and len(sentences) == 1):
        return None
    if _LABELS_ONLY.fullmatch(sentences[0]) or _ENGLISH_WORD.fullmatch(sentences[0]):
        return f'{_quoted(question)} is a fragment. Write the whole question: "Is the message …?" or "Does it …?".'
    return None


def double_negative(question: Question, sentences: list[str]) -> str | None:
    if found := _NOT_NEGATIVE.match(sentences[0]) or _DENIED_DENIAL.match(sentences[0]):
        words = shortened(re.sub(_SPAN, "…", found[0]), 50)
        return f'"{words}" is a double negative. Ask it the positive way: "Is it safe?", not "Is it not unsafe?".'
    return None


def two_judgments(question: Question, sentences: list[str]) -> str | None:
    """A bare "and" or "or" is no evidence: "a refund or a chargeback" is one judgment."""
    opening = sentences[0]
    if _is_a_bare_noul(question):
        joins_two = _YES_OR_NO.match(opening) and (_SECOND_QUESTION.search(opening) or _SECOND_TOPIC.match(opening))
        has_two = bool(joins_two) or (len(sentences) == 2 and all(map(_YES_OR_NO.match, sentences)))
    else:
        has_two = question.type == "score" and bool(_SECOND_DEGREE.match(opening))
    if has_two:
        return "This asks two things, and gets one answer. Make each its own question, and combine them in code."
    return None


def _is_a_bare_noul(question: Question) -> bool:
    """Criteria can say what yes and no mean, however the instructions read."""
    return isinstance(question, Noul) and question.criteria is None


def _is_a_lone_order(sentences: list[str]) -> bool:
    """Whether nothing in the instructions turns their opening into a judgment."""
    if any(sentence.endswith("?") for sentence in sentences[1:]):
        return False
    return not any(map(_ASKS_FOR_A_JUDGMENT.search, sentences))


def _quoted(question: Question) -> str:
    return f'"{shortened(asked_text(question), 50)}"'


INSTRUCTION_RULES = (
    asks_to_write,
    asks_to_count,
    asks_to_calculate,
    compares_dates,
    open_question_as_noul,
    fragment,
    double_negative,
    two_judgments,
)
