"""Builds databases, documents and mailboxes, and tells what a map made of them."""

import io
import json
import sqlite3
import zipfile
from contextlib import closing

import pypdf
from pypdf.generic import DecodedStreamObject, DictionaryObject, NameObject

from jev_plugin.config.settings import Settings
from jev_plugin.model.items import SourceSpec
from jev_plugin.privacy.masking import Masker
from jev_plugin.privacy.workspace import Workspace
from jev_plugin.sources.source import Source
from tests.support.samples import REFUND

QUESTIONS = {"refund": REFUND}
FROM_LINE = b"From ann@example.com Mon Jan  5 10:00:00 2026\n"
PICTURE = b"BI /W 1 /H 1 /BPC 8 /CS /G ID \x80 EI"


def exported(jev, source, **options):
    """The lines of a map's export, by ref."""
    jev.map(source, QUESTIONS, out="out.jsonl", **options)
    path = jev.session.scope.workspace.root / "out.jsonl"
    lines = [json.loads(line) for line in path.read_bytes().splitlines()]
    path.unlink()
    by_ref = {line["ref"]: line for line in lines}
    assert len(by_ref) == len(lines)
    return by_ref


def values(jev, source, **options):
    return {ref: line["item"] for ref, line in exported(jev, source, **options).items()}


def items_in(project, name, data, glob=None):
    """Without a run, which is quick enough for many examples."""
    (project / name).write_bytes(data)
    source = Source(Workspace(project, Settings.load(), confined=True), SourceSpec([glob or name]), Masker(), 20_000)
    return [item for batch in source.items() for item in batch]


def write_database(path, script):
    with closing(sqlite3.connect(path)) as connection:
        connection.executescript(script)


def pdf(*pages, password=None):
    """A page is its text, or the bytes that draw it."""
    writer = pypdf.PdfWriter()
    font = _names(Type=NameObject("/Font"), Subtype=NameObject("/Type1"), BaseFont=NameObject("/Helvetica"))
    for content in pages:
        page = writer.add_blank_page(600, 800)
        page[NameObject("/Resources")] = _names(Font=_names(F1=font))
        stream = DecodedStreamObject()
        stream.set_data(content if isinstance(content, bytes) else drawn(content))
        page.replace_contents(stream.flate_encode())
    if password is not None:
        writer.encrypt(password, "owner", algorithm="AES-128")
    writer.write(file := io.BytesIO())
    return file.getvalue()


def drawn(text):
    return (
        "BT /F1 10 Tf 12 TL 20 780 Td " + "".join(f"({line}) Tj T* " for line in text.splitlines()) + "ET "
    ).encode()


def _names(**entries):
    return DictionaryObject({NameObject(f"/{name}"): value for name, value in entries.items()})


def docx(body, prolog="", **other_parts):
    namespace = "http://schemas.openxmlformats.org/wordprocessingml/2006/main"
    with zipfile.ZipFile(file := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, xml in {"document": f"<w:body>{body}</w:body>", **other_parts}.items():
            archive.writestr(f"word/{name}.xml", f'{prolog}<w:{name} xmlns:w="{namespace}">{xml}</w:{name}>')
    return file.getvalue()


def paragraph(text):
    return f"<w:p><w:r><w:t>{text}</w:t></w:r></w:p>"


def notebook(*cells):
    return json.dumps({"nbformat": 4, "cells": cells}).encode()
