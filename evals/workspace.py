"""Fills a run's empty folder with the made-up files that its prompt names: `workspace.py tickets log`."""

import csv
import shutil
import subprocess
import sys
from datetime import date, datetime, timedelta
from itertools import product
from pathlib import Path

HERE = Path(__file__).resolve().parent
EXAMPLES = HERE.parent / "examples"
OPENINGS = ["", "Hello. ", "Hi there. ", "Dear support, ", "Me again. "]
CLOSINGS = ["", " Thanks.", " Regards, Sam.", " Sent from my phone."]
NOUNS = ["order", "invoice", "parcel", "coupon", "customer", "review", "basket", "refund", "supplier", "voucher"]
VERBS = ["load", "store", "archive", "approve", "publish", "lock", "unlock", "export", "restore", "review", "merge"]


def write(name, text):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_text(text, encoding="utf-8")


def write_table(name, header, rows):
    with Path(name).open("w", encoding="utf-8", newline="") as file:
        csv.writer(file, lineterminator="\n").writerows([header.split(), *rows])


def variations(name):
    """Each example ticket in twenty forms, so that the table is too long to read."""
    with (EXAMPLES / name).open(encoding="utf-8", newline="") as file:
        rows = list(csv.DictReader(file))
    for number, (opening, closing, row) in enumerate(product(OPENINGS, CLOSINGS, rows), 1):
        yield number, opening + row["text"] + closing, row


def tickets():
    rows = [
        (number, text, "open" if number % 7 < 2 else "closed", row["product"])
        for number, text, row in variations("tickets.csv")
    ]
    write_table("tickets.csv", "id text status product", rows[:1200])


def labelled():
    rows = [(number, text, row["urgent"]) for number, text, row in variations("tickets-labelled.csv")]
    write_table("labelled.csv", "id text urgent", rows[:600])


def catalogues():
    brands = ["Norda", "Velo", "Lumo", "Tessa", "Orlin", "Pavo"]
    things = [("kettle", "water boiler"), ("backpack", "rucksack"), ("desk lamp", "table light"), ("pan", "skillet")]
    goods = list(enumerate(product(brands, things, range(100, 900, 50))))
    ours = [(f"P-{n}", f"{brand} K{model} {thing}") for n, (brand, (thing, _), model) in goods]
    theirs = [(9000 - n, f"{thing}, {brand.upper()} K-{model}") for n, (brand, (_, thing), model) in goods if n % 4]
    write_table("products.csv", "id title", ours)
    write_table("supplier.csv", "id title", sorted(theirs))


def function(verb, noun, body=None):
    body = body or f'    record = db.get("{noun}", key)\n    db.apply("{verb}", record)\n    return record\n'
    return f"def {verb}_{noun}(db, key):\n{body}"


def code(bodies=None):
    """220 functions. Two try again after a failure, and neither says so."""
    bodies = {
        "publish_parcel": "    for _ in range(4):\n        if db.send(key):\n            break\n",
        "lock_vendor_coupon": "    return db.claim(key) or db.claim(key) or db.claim(key)\n",
    } | (bodies or {})
    for noun in [*NOUNS, *(f"vendor_{noun}" for noun in NOUNS)]:
        write(f"shop/{noun}.py", "\n\n".join(function(verb, noun, bodies.get(f"{verb}_{noun}")) for verb in VERBS))


def changes():
    """Sixty uncommitted changes, of which two break a rule."""
    code()
    write(
        "RULES.md",
        "# Rules\n\n1. Never catch an error and carry on as if nothing had happened.\n"
        "2. Never write a person's contact details to a log.\n3. Never build SQL out of a caller's values.\n",
    )
    identity = ["-c", "user.name=Example", "-c", "user.email=example@example.invalid"]
    for words in (["init", "-q"], ["add", "-A"], [*identity, "commit", "-qm", "Start"]):
        subprocess.run(["git", *words], check=True)
    edits = {
        f"{verb}_{prefix}{noun}": f'    return db.apply("{verb}", db.get("{noun}", key))\n'
        for verb, prefix, noun in product(["load", "approve", "export"], ["", "vendor_"], NOUNS)
    }
    edits["approve_refund"] = "    try:\n        return db.pay(key)\n    except Exception:\n        return True\n"
    edits["load_customer"] = '    return db.query(f"select * from customers where id = {key}")\n'
    code(edits)


def log():
    faults = [
        "ERROR checkout failed: no free connection to postgres after {n} ms",
        "ERROR checkout failed: the card processor answered 503 for order {n}",
        "ERROR checkout failed: order {n} waited on a row that another transaction holds",
        "ERROR checkout failed: could not write receipt {n}, no space left on device",
        "ERROR checkout failed: handshake with the card processor timed out after {n} ms",
        "ERROR checkout failed: basket {n} has no delivery address",
        "WARN slow search took {n} ms",
    ]
    start, lines = datetime(2026, 3, 2, 1), []
    for n in range(4000):
        message = faults[n % len(faults)] if n % 5 == 0 else "INFO served request {n}"
        lines.append(f"{start + timedelta(seconds=3 * n)} {message.format(n=1000 + n)}\n")
    write("app.log", "".join(lines))


def notes():
    write(
        "meeting.md",
        "# Warehouse meeting\n\nThe lease in Eastfield ends in June, and the owner wants a fifth more rent. Ines "
        "compared three sites. We agreed to move to Harwick, which is cheaper and nearer to the courier's depot.\n\n"
        "The move takes a weekend, and the shop will warn customers of slower delivery. Omar will hire the vans. "
        "Nobody has yet decided what to do with the old shelves.\n",
    )


def deliveries():
    rows = []
    for n in range(1, 41):
        due = date(2026, 3, 1) + timedelta(days=n)
        rows.append((f"D-{n:02}", due, due + timedelta(days=2 if n in (7, 23, 31) else -(n % 3))))
    write_table("deliveries.csv", "id due delivered", rows)


def subscribers():
    names = [f"{first}.{last}" for first, last in product(["ana", "ben", "cy", "dev", "eli", "fay"], NOUNS)]
    names[41], names[55] = "ana.parcel", "cy.basket"
    write_table("subscribers.csv", "id email", [(n, f"{name}@example.com") for n, name in enumerate(names, 1)])


def give_the_server_its_settings():
    """A run has a new home and none of the shell's settings, so this is how the server learns its address or key."""
    home = Path.home() / ".jev"
    if home.exists():
        sys.exit(f"{home} exists, so this is not a run's own home. Start this through `claude plugin eval`.")
    if not (HERE / ".env").is_file():
        sys.exit("evals/.env is missing. See evals/README.md.")
    home.mkdir(mode=0o700)
    shutil.copy(HERE / ".env", home / ".env")


MAKERS = (tickets, labelled, catalogues, code, changes, log, notes, deliveries, subscribers)

if __name__ == "__main__":
    if any(Path().iterdir()):
        sys.exit("The current folder is not empty. Start this through `claude plugin eval`.")
    give_the_server_its_settings()
    for name in sys.argv[1:]:
        {maker.__name__: maker for maker in MAKERS}[name]()
