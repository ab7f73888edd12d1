import json
from email.message import EmailMessage

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support.formats import FROM_LINE, QUESTIONS, exported, items_in, values
from tests.support.session import refused

PAPERS = """Provider: a library

1.
TY  - JOUR
T1  - Green roofs
AU  - Lee, Ann
AU  - Müller, Zoë
Y1  - 2014/05//
N2  - We measured\rrunoff
      at two sites.
KW  - rain
roofs
ER  -

TY  - JOUR
TI  - Cut short
TY  - BOOK
TI  - Gutters
ER  -
"""
PLAIN = FROM_LINE + b"Subject: Hello\n\nA plain text.\n\n"


def _mail(jev, project, *messages):
    (project / "in.mbox").write_bytes(b"".join(FROM_LINE + bytes(message) + b"\n" for message in messages))
    return list(values(jev, "in.mbox").values())


@pytest.mark.parametrize(("ending", "encoding"), [("\n", "utf-8"), ("\r\n", "utf-8-sig"), ("\r\n", "utf-16")])
def test_each_reference_is_a_row_and_a_broken_one_fails_alone(jev, project, ending, encoding):
    (project / "papers.ris").write_bytes(PAPERS.replace("\n", ending).encode(encoding))
    lines = exported(jev, "papers.ris")
    assert list(lines) == ["papers.ris:4", "papers.ris:15", "papers.ris:17"]
    assert {name: cell for name, cell in lines["papers.ris:4"]["item"].items() if cell} == {
        "title": "Green roofs",
        "abstract": "We measured\rrunoff\nat two sites.",
        "authors": "Lee, Ann; Müller, Zoë",
        "year": "2014",
        "keywords": "rain; roofs",
        "type": "JOUR",
    }
    assert "cut short" in lines["papers.ris:15"]["error"]["message"]
    assert "answers" in lines["papers.ris:17"]


@pytest.mark.parametrize("name", ["a.ris", "a.mbox"])
def test_a_file_with_no_record_is_refused(jev, project, name):
    (project / name).write_text("Please sign in.\n")
    with refused("validation", f"{name} has no", "Export it"):
        jev.map(name, QUESTIONS)


def test_a_message_is_decoded_and_its_attachments_are_only_named(jev, project):
    message = EmailMessage()
    message["From"], message["To"] = "Zoë <zoe@example.com>", "help@example.com"
    message["Date"], message["Subject"] = "Mon, 05 Jan 2026 10:00:00 +0100", "Où est ma facture ? " * 5 + "Merci"
    message.set_content("Très cher", charset="iso-8859-1", cte="base64")
    message.add_alternative("<p>The HTML</p>", subtype="html")
    message.add_attachment("Not to be sent", filename="reçu.txt")
    message.add_attachment(b"\x89PNG", "image", "png")
    assert _mail(jev, project, message) == [
        {
            "from": "Zoë <zoe@example.com>",
            "to": "help@example.com",
            "cc": "",
            "date": "2026-01-05T10:00:00+01:00",
            "subject": message["Subject"],
            "text": "Très cher",
            "attachments": "reçu.txt; image/png",
        }
    ]


def test_without_plain_text_a_message_gives_the_text_of_its_html(jev, project):
    message = EmailMessage()
    message.set_content(" ")
    message.add_alternative("<style>p {}</style><p>Fish &amp;\n<b>chips</b></p>twice<br>over", subtype="html")
    assert _mail(jev, project, message)[0]["text"] == "Fish & chips\ntwice\nover"


def test_a_message_need_not_name_its_encoding(jev, project):
    (row,) = _mail(jev, project, "Subject: Café\nContent-Type: text/plain; charset=unknown-8bit\n\nTrès cher".encode())
    assert row["subject"] == "Café"
    assert row["text"] == "Très cher"


def test_a_line_that_starts_with_from_does_not_split_a_message(jev, project):
    (row,) = _mail(jev, project, b"Subject: Hours\n\nFrom Mon 10:30 on\n>From here")
    assert row["text"] == "From Mon 10:30 on\nFrom here"


@pytest.mark.parametrize("ending", [b"\n", b"\r\n"])
def test_a_broken_message_fails_alone_and_refs_are_lines(jev, project, ending):
    broken = FROM_LINE + b"Content-Type: multipart/mixed; boundary=x\n\nQUJD\n\n"
    (project / "in.mbox").write_bytes((PLAIN + broken + PLAIN).replace(b"\n", ending))
    lines = exported(jev, "in.mbox")
    assert {ref: "answers" in line for ref, line in lines.items()} == {
        "in.mbox:1": True,
        "in.mbox:6": False,
        "in.mbox:11": True,
    }


@pytest.mark.parametrize(
    "start", [b"\xef\xbb\xbfFrom -\n", b"From 18443@xxx\r\n", b"From - Mon Jan 05 10:00:00 2026\n"]
)
def test_mail_programs_start_a_message_in_several_ways(jev, project, start):
    (project / "in.mbox").write_bytes(PLAIN.replace(FROM_LINE, start) * 2)
    assert [row["subject"] for row in values(jev, "in.mbox").values()] == ["Hello", "Hello"]


def test_a_mailbox_is_known_by_its_start_and_a_table_is_not_taken_for_one(jev, project):
    (project / "Inbox").write_bytes(PLAIN)
    (project / "trips.csv").write_text("From city,To city\nOslo,Rome\n")
    assert values(jev, "Inbox", unit="row")["Inbox:1"]["subject"] == "Hello"
    assert values(jev, "trips.csv") == {"trips.csv:2": {"From city": "Oslo", "To city": "Rome"}}


@pytest.mark.parametrize("name", ["in.mbox", "Inbox"])
def test_a_mailbox_is_not_sent_as_a_file_with_its_attachments(jev, project, name):
    (project / name).write_bytes(PLAIN)
    assert "Set unit to row" in exported(jev, "*")[name]["error"]["message"]


@given(st.lists(st.sampled_from(["TY  - JOUR", "ER  -", "TI  - a", "PY  - ", "AU  -", "", "\r", "\x0c", "text"])))
def test_no_lines_can_spoil_the_reference_after_them(project, lines):
    items = items_in(project, "a.ris", "\n".join([*lines, "ER  -", "TY  - JOUR", "TI  - Last", "ER  -"]).encode())
    assert items[-1].ref == f"a.ris:{len(lines) + 2}"
    assert json.loads(items[-1].parts[0].text)["title"] == "Last"


_MAIL_LINES = [
    *(
        b"",
        b"--x",
        b"--x--",
        b"+2AA-",
        b"<![x",
        b"Subject: =?utf-7?q?+2AA-?=",
        b"To: \xff =?x?b?=?=",
        b"Date: 1 Jan 9e9",
    ),
    *(b"Content-Type: " + kind for kind in (b"multipart/alternative; boundary=x", b"message/rfc822", b"text/html")),
    *(b"Content-Type: text/plain; charset=" + name for name in (b"utf-7", b"hex", b"\0", b"utf-16")),
    *(b"Content-Transfer-Encoding: base64", b"Content-Disposition: inline; filename*=utf-7''+2AA-"),
]


@given(st.lists(st.sampled_from(_MAIL_LINES) | st.binary(max_size=4)))
def test_no_message_can_spoil_the_one_after_it(project, lines):
    first = FROM_LINE + b"\n".join(lines) + b"\n"
    _, last = items_in(project, "a.mbox", first + PLAIN)
    assert last.ref == "a.mbox:" + str(first.count(b"\n") + 1)
    assert json.loads(last.parts[0].text)["text"] == "A plain text."
