"""Token estimates by kind of text. Length / 4 would be three or four times too low for logs, hashes and Chinese."""

import string

REQUEST_OVERHEAD = 260
QUESTION_OVERHEAD = 4
STATE_LIMIT = 32_000  # the state and the longest question
REQUEST_LIMIT = 64_000  # the state and all questions


def _byte_classes() -> bytes:
    classes = bytearray(b"." * 128 + b"~" * 64 + b"2" * 32 + b"3" * 32)  # "2" and "3" start UTF-8 characters
    for members, name in (
        (string.ascii_lowercase, "a"),
        (string.ascii_uppercase, "A"),
        (string.digits, "0"),
        (string.whitespace, " "),
    ):
        for member in members:
            classes[ord(member)] = ord(name)
    return bytes(classes)


_CLASSES = _byte_classes()


def estimate_tokens(text: str) -> int:
    count = text.encode(errors="replace").translate(_CLASSES).count
    words = count(b"a") / 4.4 + count(b"A") / 3
    broken_words = count(b"a0") + count(b"aA")  # hashes and base64 change class all the time
    non_ascii = 0 if text.isascii() else 0.6 * count(b"2") + count(b"3")
    return int(words + broken_words + count(b"0") + 0.7 * count(b".") + count(b"  ") / 8 + non_ascii) + 1
