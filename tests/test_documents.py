"""PDF, Word and notebook files."""

import base64
import json
import random
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support.formats import PICTURE, QUESTIONS, docx, drawn, exported, items_in, notebook, paragraph, pdf, values
from tests.support.session import refused

IMAGE = base64.b64encode(random.Random(0).randbytes(3_000)).decode()


def _page(number, lines=60):
    return "\n".join(f"Line {line} of page {number} tells of roofs and of rain." for line in range(lines))


def _text(jev, project, name, data):
    (project / name).write_bytes(data)
    return values(jev, name)[name]["text"]


@pytest.mark.parametrize("unit", ["file", "chunk"])
def test_a_folder_is_screened_and_each_bad_file_has_its_reason(jev, project, unit):
    files = {
        "a.pdf": pdf("A paper"),
        "b.docx": docx(paragraph("A contract")),
        "c.ipynb": notebook({"cell_type": "code", "source": "plot()"}),
        "open.pdf": pdf("Only printing is forbidden", password=""),
        "locked.pdf": pdf("Secret", password="pass"),
        "locked.docx": b"\xd0\xcf\x11\xe0" + bytes(100),
        "scan.pdf": pdf(PICTURE, drawn("Scanned by an app") + PICTURE),
        "blank.pdf": pdf(""),
        "cut.pdf": pdf("A paper")[:300],
        "cut.docx": docx(paragraph("A contract"))[:100],
        "cut.ipynb": b'{"cells": [',
    }
    (project / "in").mkdir()
    for name, data in files.items():
        (project / "in" / name).write_bytes(data)
    lines = {ref.removeprefix("in/").partition(":")[0]: line for ref, line in exported(jev, "in", unit=unit).items()}
    assert [name for name, line in lines.items() if "answers" in line] == ["a.pdf", "b.docx", "c.ipynb", "open.pdf"]
    reasons = {"locked": "encrypted", "scan": "scanned", "blank": "no text", "cut": "damaged"}
    for name, line in lines.items():
        if "error" in line:
            assert reasons[name.partition(".")[0]] in line["error"]["message"]


def test_the_chunks_of_a_pdf_name_their_pages(jev, project):
    (project / "paper.pdf").write_bytes(pdf(_page(1, 200), "", _page(3), _page(4)))
    chunks = values(jev, "paper.pdf", unit="chunk")
    assert list(chunks)[:2] == ["paper.pdf:p1", "paper.pdf:p1#2"]
    assert "paper.pdf:p3-4" in chunks
    for ref, chunk in chunks.items():
        pages = dict.fromkeys(re.findall(r"page (\d)", chunk["text"]))
        assert ref.partition("#")[0] == "paper.pdf:p" + "-".join(pages)


def test_the_best_chunk_of_a_large_pdf_names_its_pages(jev, project):
    (project / "paper.pdf").write_bytes(pdf(*map(_page, range(1, 60)), "The writer wants a refund of a payment."))
    assert re.search(r"paper\.pdf:p\d+-60", str(jev.map("paper.pdf", QUESTIONS)))


def test_what_a_library_repairs_stays_off_the_terminal(cli, project):
    (project / "paper.pdf").write_bytes(re.sub(rb"startxref\s+\d+", b"startxref\n7", pdf("A paper")))
    done = cli("map", "paper.pdf", "--noul", "Is `item` a paper?", "--dry-run")
    assert "A paper" in done.stdout
    assert "xref" not in done.stderr


@pytest.mark.parametrize(("limit", "words"), [("MAX_PAGES", "pages"), ("MAX_DRAWING_BYTES", "unpacked")])
def test_a_pdf_over_a_limit_is_refused(jev, project, monkeypatch, limit, words):
    monkeypatch.setattr(f"jev_plugin.sources.readers.pdfs.{limit}", 1)
    (project / "paper.pdf").write_bytes(pdf("Over", limit))
    with refused("too_large", words):
        jev.map("paper.pdf", QUESTIONS)


@pytest.mark.parametrize("unit", ["line", "row"])
def test_a_notebook_is_never_sent_as_its_raw_json(jev, project, unit):
    (project / "plot.ipynb").write_bytes(notebook({"source": "plot()"}))
    with refused("validation", "unit to file or chunk"):
        jev.map("plot.ipynb", QUESTIONS, unit=unit)


def test_a_word_file_is_read_with_its_changes_accepted(jev, project):
    body = """<w:p><w:pPr><w:tabs><w:tab/></w:tabs></w:pPr><w:r><w:t>Pay in </w:t></w:r>
        <w:del><w:r><w:delText>90</w:delText></w:r></w:del><w:ins><w:r><w:t>30</w:t></w:r></w:ins>
        <w:moveFrom><w:r><w:t>moved</w:t></w:r></w:moveFrom><w:r><w:instrText>PAGE</w:instrText></w:r>
        <w:r><w:rPr><w:vanish/></w:rPr><w:t>hidden</w:t></w:r><w:r><w:tab/><w:t>days</w:t></w:r></w:p>"""
    assert _text(jev, project, "a.docx", docx(body)) == "Pay in 30\tdays\n"


def test_a_word_file_keeps_its_tables_headers_and_footnotes(jev, project):
    def row(*cells, properties=""):
        return f"<w:tr>{properties}{''.join(f'<w:tc>{paragraph(cell)}</w:tc>' for cell in cells)}</w:tr>"

    table = row("Item", "Price") + row("Gone", "1", properties="<w:trPr><w:del/></w:trPr>") + row("Roof", "900")
    data = docx(f"<w:tbl>{table}</w:tbl>", footnotes=paragraph("Net"), header1=paragraph("Ann Lee"))
    assert _text(jev, project, "a.docx", data) == "Ann Lee\n\n| Item | Price |\n| Roof | 900 |\n\nNet\n"


def test_a_word_file_that_would_swell_is_not_unpacked(jev, project):
    (project / "zip.docx").write_bytes(docx(paragraph("a" * 2**24)))
    (project / "xml.docx").write_bytes(docx(paragraph("&a;"), prolog='<!DOCTYPE d [<!ENTITY a "b">]>'))
    lines = exported(jev, "*.docx")
    assert lines["zip.docx"]["error"]["kind"] == "too_large"
    assert "damaged" in lines["xml.docx"]["error"]["message"]


def test_a_notebook_gives_its_sources_and_text_outputs_and_no_images(jev, project):
    outputs = [
        {"output_type": "stream", "text": ["\x1b[31m3 rows\x1b[0m\n", IMAGE]},
        {"output_type": "display_data", "data": {"image/png": IMAGE, "text/plain": "<Figure>"}},
        {"output_type": "error", "ename": "KeyError", "evalue": "'x'", "traceback": []},
    ]
    data = notebook(
        {"cell_type": "markdown", "source": f"![](data:image/png;base64,{IMAGE[:80]})", "attachments": {"a": IMAGE}},
        {"cell_type": "code", "source": ["load()\n", "plot()"], "outputs": outputs},
    )
    assert _text(jev, project, "plot.ipynb", data) == (
        "# %% [markdown]\n![](data:image/png;[base64])\n\n# %% [code]\nload()\nplot()\n"
        "# Output:\n3 rows\n[base64]\n# Output:\n<Figure>\n# Error:\nKeyError: 'x'\n"
    )


_XML = st.recursive(
    st.sampled_from(["", "word", "&amp;", "<w:br/>", "<"]),
    lambda inner: st.builds(
        lambda tag, children: f"<w:{tag}>{''.join(children)}</w:{tag}>",
        st.sampled_from(["p", "r", "t", "tr", "tc", "del", "pPr", "rPr", "vanish", "txbxContent"]),
        st.lists(inner, max_size=3),
    ),
)
_JSON = st.recursive(
    st.none() | st.integers() | st.text(max_size=5) | st.just("\ud800"),
    lambda inner: (
        st.lists(inner, max_size=3)
        | st.dictionaries(st.sampled_from(["source", "outputs", "data", "text", "text/plain", "ename"]), inner)
    ),
)


@given(_XML, _JSON)
def test_any_structure_gives_one_item(project, xml, cell):
    assert len(items_in(project, "a.docx", docx(xml))) == 1
    assert len(items_in(project, "a.ipynb", json.dumps({"cells": [cell]}).encode())) == 1


@pytest.mark.parametrize(
    ("name", "data"), [("a.pdf", pdf("A paper")), ("a.docx", docx(paragraph("A contract")))], ids=["pdf", "docx"]
)
@given(place=st.floats(0, 1), noise=st.binary(min_size=1, max_size=3))
def test_damage_anywhere_gives_one_item(project, name, data, place, noise):
    at = int(place * len(data))
    assert len(items_in(project, name, data[:at] + noise + data[at + len(noise) :], "*")) == 1


def test_a_pdf_whose_bytes_happen_to_look_like_a_diff_is_read(jev, project):
    assert _text(jev, project, "a.pdf", pdf("A paper") + b"%+++ " + bytes(500)) == "A paper\n"
