"""Made-up questions and rows."""

import csv
import random

REFUND = {"type": "noul", "instructions": "Does the writer want a refund of a payment?"}
TEAM = {
    "type": "choice",
    "instructions": "Which team should handle `item`?",
    "criteria": {"billing": "Refund, payment, invoice", "shipping": "Parcel, courier", "technical": "Crash, login"},
}
MOOD = {"type": "score", "instructions": "How upset is the writer?", "criteria": ["Calm", "Annoyed", "Furious"]}
STATE = "Please refund my second payment."

TOPICS = {
    "billing": ("Please refund my payment", "The invoice is wrong"),
    "shipping": ("My parcel is late", "The courier never rang"),
    "technical": ("The login page is blank", "A crash at every start"),
}


def tickets(count, seed=0):
    """Distinct texts, each with the team that it belongs to."""
    dice = random.Random(seed)
    for number in range(count):
        team = dice.choice(list(TOPICS))
        yield f"{dice.choice(TOPICS[team])}, order {seed}-{number}.", team


def write_csv(path, rows, **dialect):
    with path.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file, **dialect).writerows(rows)
    return path


def write_tickets(path, count, seed=0):
    return write_csv(path, [("id", "text"), *((n, text) for n, (text, _) in enumerate(tickets(count, seed)))])


def read_csv(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))
