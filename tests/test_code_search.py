"""`unit: function` through the tools. The parsing of each language is in test_functions."""

import pytest

from jev_plugin.jsontext import encode
from tests.support.desk import sent
from tests.support.samples import read_csv

RETRIES = {"retries": {"type": "noul", "instructions": "Does `item` retry after a timeout, with backoff?"}}
CLIENT = """import os
import time

LIMIT = 3


class Client:
    # Tries again.
    @logged
    def send(self):
        return retry(self.post, timeout=1, backoff=2)

    def close(self):
        self.socket.close()
"""


@pytest.fixture
def code(project):
    (project / "client.py").write_text(CLIENT, encoding="utf-8")
    return project / "client.py"


def test_a_match_has_its_lines_its_name_and_its_own_code(jev, code):
    run = jev.map("*.py", RETRIES, unit="function")
    best = run["summary"]["retries"]["top"][0]
    assert (best["ref"], best["name"]) == ("client.py:8-11", "Client.send")
    assert "def send(self)" in best["excerpt"]
    assert [item["ref"] for item in jev.results(run, where="name=client.close")["items"]] == ["client.py:13-14"]
    assert jev.results(run, where="text~LIMIT = 3")["total"] == 1


def test_editing_one_function_pays_for_one_function(jev, code):
    total = jev.map("*.py", RETRIES, unit="function")["counts"]["judged"]
    code.write_text(CLIENT.replace("        return", "        self.open()\n        return"), encoding="utf-8")
    assert jev.map("*.py", RETRIES, unit="function")["counts"]["cached"] == total - 1


def test_another_language_falls_back_to_chunks(jev, project):
    (project / "a.lua").write_text("function f()\n  retry()\nend\n", encoding="utf-8")
    (item,) = jev.results(jev.map("a.lua", RETRIES, unit="function"))["items"]
    assert (item["ref"], "name" in item) == ("a.lua:1-3", False)


def test_a_files_excerpt_is_not_its_imports(jev, code):
    assert jev.results(jev.map("client.py", RETRIES))["items"][0]["excerpt"].startswith("LIMIT = 3")


def test_secrets_are_masked_inside_and_outside_functions_and_in_names(jev, api, project):
    key = (
        "-----BEGIN PRIVATE KEY-----\n"
        + "MIIEvQIBADANBgkqhkiG9w0BAQEFAASCBKcwggSjAgEAAoIBAQC7\n" * 80
        + "-----END PRIVATE KEY-----"
    )
    source = (
        f'const key = `{key}`;\n\nit("postgres://a:swordfish99@db", () => {{\n  const password = "hunter22x";\n}});\n'
    )
    (project / "a.js").write_text(source, encoding="utf-8")
    shown = encode(jev.map("a.js", RETRIES, unit="function"))
    for secret in ("MIIEvQ", "swordfish99", "hunter22x"):
        assert secret not in sent(api) + shown


def test_a_function_too_large_for_a_request_is_one_item(jev, project):
    body = "".join(f"    value_{n} = compute({n}, 'some words here')\n" for n in range(6_000))
    (project / "big.py").write_text(f"def big():\n{body}    retry(timeout, backoff)\n", encoding="utf-8")
    (item,) = jev.results(jev.map("big.py", RETRIES, unit="function"))["items"]
    assert (item["ref"], item["name"], item["answer"]) == ("big.py:1-6002", "big", True)


def test_an_export_of_functions_maps_again_for_free(jev, project, code):
    first = jev.map("*.py", RETRIES, unit="function", out="out.csv")
    assert read_csv(project / "out.csv")[-1]["ref"] == "client.py:13-14"
    assert jev.map("out.csv", RETRIES)["counts"]["cached"] == first["counts"]["judged"]


def test_many_matches_in_many_files_fit_one_screen_and_stay_readable(jev, project):
    folder = project / "services" / "payments" / "internal" / "gateway"
    folder.mkdir(parents=True)
    for n in range(700):
        (folder / f"client_{n}.py").write_text(CLIENT.replace("send", f"send_request_number_{n}"), encoding="utf-8")
    run = jev.map("**/*.py", RETRIES, unit="function", top=20)
    top = run["summary"]["retries"]["top"]
    assert len(encode(run)) <= 6_000
    assert len(top) == 20
    assert all("retry(" in item["excerpt"] for item in top)
