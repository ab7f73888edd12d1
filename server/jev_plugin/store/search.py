"""The SQL that finds calls by their text."""

from jev_plugin.jsontext import encode
from jev_plugin.model.questions import QUESTION_TYPES

_MOST_WORDS = 20
_LONGEST_WORD = 1_000  # SQLite limits the length of a pattern
_FIRST_ITEMS = 50  # a common word is found among these, without a list of every item that has it
# What stored questions hold that the user did not write. Within a text each quotation mark would be escaped.
_QUESTION_SYNTAX = (*(f'"type":"{name}"' for name in QUESTION_TYPES), '"instructions":', '"criteria":')


class Search:
    """A call matches if each word is somewhere in it, in any case. So does a run with an item that has them all."""

    def __init__(self, text: str) -> None:
        self._words = [word[:_LONGEST_WORD] for word in dict.fromkeys(text.split())][:_MOST_WORDS]

    def condition(self) -> str:
        """On a row of `calls`."""
        if not self._words:
            return "1"
        numbers = range(len(self._words))
        in_item = " AND ".join(self._holds("body", number, "json") for number in numbers)
        items = "SELECT 1 FROM run_answers WHERE run = seq AND question = 0"
        return f"""({" AND ".join(map(self._in_call, numbers))}
            OR job = 'map' AND has_text AND (
                EXISTS ({items} AND position < {_FIRST_ITEMS}
                        AND EXISTS (SELECT 1 FROM item_texts WHERE hash = text_hash AND {in_item}))
                OR EXISTS ({items} AND text_hash IN (SELECT hash FROM item_texts WHERE {in_item}))))"""

    def parameters(self) -> dict[str, str]:
        parameters = {}
        for number, word in enumerate(self._words):
            for form, spelling in (("plain", word), ("json", encode(word)[1:-1])):
                parameters[f"{form}_like_{number}"] = _like_pattern(spelling)
                for variant, pattern in enumerate(_glob_patterns(spelling)):
                    parameters[f"{form}_glob_{number}_{variant}"] = pattern
        return parameters

    def _in_call(self, number: int) -> str:
        """The state of a run or an evaluation describes its source, under keys that are not the user's."""
        wording = "body"
        for syntax in _QUESTION_SYNTAX:
            wording = f"replace({wording}, '{syntax}', '')"
        texts = f"SELECT id FROM texts WHERE {self._holds('body', number, 'json')}"
        return f"""({self._holds("id", number)} OR {self._holds("error", number)}
            OR state_id IN ({texts}) AND (job NOT IN ('map', 'eval') OR EXISTS (
                SELECT 1 FROM texts, json_tree(body) WHERE texts.id = state_id AND {self._holds("atom", number)}))
            OR questions_id IN ({texts} AND {self._holds(wording, number, "json")})
            OR seq IN (SELECT call FROM reviews WHERE {self._holds("note", number)}))"""

    def _holds(self, column: str, number: int, form: str = "plain") -> str:
        """LIKE is quick, but knows the cases of ASCII only. For other letters GLOB checks what it lets through."""
        like = f"{column} LIKE :{form}_like_{number} ESCAPE '!'"
        word = self._words[number]
        if word.isascii():
            return like
        globs = (f"{column} GLOB :{form}_glob_{number}_{variant}" for variant in range(len(_cases(word[0]))))
        return f"({like} AND ({' OR '.join(globs)}))"


def _like_pattern(word: str) -> str:
    def part(character: str) -> str:
        if character in "!%_":
            return "!" + character
        return character if character.isascii() or len(_cases(character)) == 1 else "_"

    return f"%{''.join(map(part, word))}%"


def _glob_patterns(word: str) -> list[str]:
    """One for each case of the first letter, because GLOB is slow to look for a set of characters."""

    def part(characters: str) -> str:
        return f"[{characters}]" if len(characters) > 1 or characters in "*?[" else characters

    rest = "".join(part(_cases(character)) for character in word[1:])
    return [f"*{part(first)}{rest}*" for first in _cases(word[0])]


def _cases(character: str) -> str:
    spellings = {character, character.lower(), character.upper(), character.casefold()}
    return "".join(sorted(spelling for spelling in spellings if len(spelling) == 1))
