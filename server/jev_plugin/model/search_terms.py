"""Turns a text into the terms by which similar texts are found, in any script and without a dictionary."""

import re
import unicodedata
from itertools import pairwise

# A record is usually named at its start, so the start also yields terms that survive typos and other spacing.
_HEAD_CHARACTERS = 100
_HEAD_WORDS = 25
_GRAM = 3
_LONGEST_FRAGMENT = 2  # letters; so short a word may be a part of its neighbour
# What is read of a long text, from its start and from its end. The middle is most often a pasted log.
_CHARACTERS_READ = (4_000, 1_000)
_WORDS_KEPT = (200, 40)

# Kana, Han, and Hangul, whose spacing varies from writer to writer. Each character counts as a word.
_CJK = "\u3005-\u3007\u3041-\u3096\u30a1-\u30fa\u30fc\u3400-\u9fff\U00020000-\U000323af\uac00-\ud7a3"
# Thai, Lao, Myanmar and Khmer have no spaces either, but one of their letters says little.
_UNSPACED = f"{_CJK}\u0e01-\u0e4e\u0e81-\u0ecd\u1000-\u103f\u1780-\u17d3"
# `\w` leaves out combining marks, and so would cut an Indic word at every vowel sign.
_MARKS = "".join(mark for mark in map(chr, range(0x300, 0x2000)) if unicodedata.category(mark).startswith("M"))
_LETTER = rf"[^\W\d_{_CJK}]"
# Digits are words of their own, so that TS108W and TS-108-W are read alike.
_WORD = re.compile(rf"{_LETTER}+(?:[{_MARKS}]+{_LETTER}*)*|\d+|[{_CJK}]")
_ASCII_WORD = re.compile("[a-z]+|[0-9]+")  # the same, and quicker
_CJK_WORD = re.compile(f"[{_CJK}]")
_UNSPACED_BIGRAM = re.compile(f"(?=([{_UNSPACED}]{{2}}))")
# Accents, Hebrew and Arabic vowel points, the Arabic stretching stroke, soft hyphens and joiners.
_OPTIONAL = re.compile("[\u0300-\u036f\u0591-\u05bd\u05bf\u05c1\u05c2\u0640\u064b-\u065f\u0670\u00ad\u200c\u200d]")
# Unicode does not decompose these.
_PLAIN_LETTERS = {"ø": "o", "ł": "l", "đ": "d", "ı": "i", "æ": "ae", "œ": "oe"}


def search_terms(text: str) -> list[str]:
    """The distinct terms of `text`, in a fixed order. There are at most a few hundred, however long it is."""
    first, last = _CHARACTERS_READ
    if len(text) > first + last:
        text = f"{text[:first]}\n{text[-last:]}"
    text = _folded(text)
    if text.isascii():
        words, bigrams = _ASCII_WORD.findall(text), []
    else:
        words, bigrams = _WORD.findall(text), _UNSPACED_BIGRAM.findall(text)
    if not words:
        return []

    runs = _spaced(words[:_HEAD_CHARACTERS])[:_HEAD_CHARACTERS].split()
    grams = [run[at : at + _GRAM] for run in runs for at in range(len(run) - _GRAM + 1)]
    pairs = [left + right for left, right in pairwise(words[:_HEAD_WORDS]) if _may_be_one_word(left, right)]
    # The whole text is a term too, so that a copy is found even when each of its words is common.
    return list(dict.fromkeys(["".join(words), *grams, *pairs, *_ends(words), *_ends(bigrams)]))


def _may_be_one_word(left: str, right: str) -> bool:
    """True of the parts of a model number. Terms that spanned ordinary words would make their order matter."""
    if len(left) <= _LONGEST_FRAGMENT or len(right) <= _LONGEST_FRAGMENT or left.isdigit() or right.isdigit():
        return not _CJK_WORD.match(left) and not _CJK_WORD.match(right)
    return False


def _spaced(words: list[str]) -> str:
    """The words, with a space only between those that cannot be one word."""
    return words[0] + "".join(
        right if _may_be_one_word(left, right) else f" {right}" for left, right in pairwise(words)
    )


def _folded(text: str) -> str:
    """`text` without letter case, accents and full-width forms."""
    if text.isascii():
        return text.lower()
    text = text.replace("™", " ")  # it would become the letters TM, joined to the name before it
    text = _OPTIONAL.sub("", unicodedata.normalize("NFKD", text).casefold())
    for letter, plain in _PLAIN_LETTERS.items():
        text = text.replace(letter, plain)
    return unicodedata.normalize("NFC", text)  # puts Hangul syllables and voiced kana together again


def _ends(words: list[str]) -> list[str]:
    """The first and the last of the distinct words."""
    distinct = list(dict.fromkeys(words))
    first, last = _WORDS_KEPT
    return distinct[:first] + distinct[first:][-last:]
