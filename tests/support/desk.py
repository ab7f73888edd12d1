"""A help desk's export, with columns to select and group by."""

from tests.support.samples import REFUND, TEAM, tickets, write_csv

ASKED = {"team": TEAM, "refund": REFUND}


def desk_rows(count):
    return [
        {
            "id": f"T-{number}",
            "text": text,
            "status": ["Open", "closed", "open"][number % 3],
            "product": ["app", "web"][number % 2],
            "created": f"2026-{10 + number % 5 % 3}-{1 + number % 28:02} 09:30",
            "email": f"person{number}@example.com",
            "team": team,
        }
        for number, (text, team) in enumerate(tickets(count))
    ]


def write_rows(path, rows, **dialect):
    return write_csv(path, [list(rows[0]), *(row.values() for row in rows)], **dialect)


def map_desk(jev, project, count=60, questions=ASKED, **arguments):
    """The rows, and the result of mapping only their text."""
    rows = desk_rows(count)
    write_rows(project / "t.csv", rows)
    return rows, jev.map("t.csv", questions, fields=["text"], **arguments)


def sent(api):
    return str([body for _, body in api.received])
