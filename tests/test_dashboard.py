import re
import subprocess

import httpx
from playwright.sync_api import expect

from tests.support.browser import dashboard, opened
from tests.support.mcp_client import JEV
from tests.support.samples import REFUND, TEAM

MARKUP = "<img src=x onerror=\"document.title='run'\"> refund"


def _go(page, route):
    page.evaluate("route => { location.hash = route }", route)


def test_a_call_and_a_map_item_are_reviewed_from_the_keyboard_and_stored_text_stays_text(serve):
    server = serve()
    call_id = server.call("jev_ask", state=MARKUP, questions={"q": REFUND})["bridge"]["call_id"]
    run_id = server.call("jev_map", items=[MARKUP], questions={"team": TEAM})["run_id"]
    with opened() as page:
        assert "code=" not in page.url
        for route in ("#/calls", f"#/call/{call_id}", f"#/call/{run_id}", "#/review"):
            page.goto(page.url.split("#")[0] + route)
            page.reload()
            expect(page.locator("main")).to_contain_text("<img src=x onerror=")
            assert (page.locator("main img").count(), page.title()) == (0, "jev")
        page.keyboard.press("n")
        page.keyboard.type("not a complaint")
        page.keyboard.press("Enter")
        page.keyboard.press("w")
        expect(page.locator("main")).to_contain_text("Nothing left to review")

        _go(page, f"#/review/{run_id}")
        expect(page.locator("main")).to_contain_text("Which team")
        page.keyboard.press("2")
        page.keyboard.press("Enter")
        expect(page.locator("main")).to_contain_text("1 reviewed")

    assert [call["id"] for call in server.call("jev_history", filter="reviewed")["calls"]] == [run_id, call_id]
    call = server.call("jev_history", id=call_id)
    assert (call["verdict"], call["note"], call["reviewed_by"]) == ("incorrect", "not a complaint", "person")
    assert server.call("jev_results", run_id=run_id, filter="corrected")["items"][0]["answer"] == "shipping"


def test_every_view_is_helpful_when_empty_and_fits_a_phone_when_full(serve, examples):
    with opened(viewport={"width": 380, "height": 700}, color_scheme="dark") as page:
        for route, words in (
            ("#/calls", "No calls"),
            ("#/review", "Nothing left"),
            ("#/evaluations", "No evaluations"),
        ):
            _go(page, route)
            expect(page.locator("main")).to_contain_text(words)
        server = serve()
        server.call("jev_ask", state="My parcel is late", set="triage")
        run_id = server.call("jev_map", source="tickets.csv", set="triage")["run_id"]
        eval_id = server.call("jev_eval", cases="tickets-labelled.csv", set="triage")["eval_id"]
        for route, words in (
            ("#/", "Spend by day"),
            (f"#/call/{eval_id}", "Reliability"),
            (f"#/review/{run_id}", "Partly right"),
            (f"#/call/{run_id}", "tickets.csv:2"),
        ):
            _go(page, route)
            expect(page.locator("main")).to_contain_text(words)
            assert page.evaluate("document.documentElement.scrollWidth") <= 380
        page.get_by_role("button", name="Value").click()
        best = server.call("jev_results", run_id=run_id, order="top", limit=1)["items"][0]["ref"]
        expect(page.locator("tbody tr").first).to_contain_text(re.compile(rf"^{best}"))

        _go(page, "#/calls")
        page.get_by_label("Search").fill("parcel is late")
        expect(page.locator("tbody tr")).to_have_count(1)


def test_an_evaluation_shows_its_guarantees_its_shortfalls_and_each_question_against_the_baseline(serve, examples):
    server, cases = serve(), {"cases": "tickets-labelled.csv", "set": "triage"}
    baseline = server.call("jev_eval", **cases)["eval_id"]
    eval_id = server.call("jev_eval", **cases, baseline=baseline, tune=True, precision=0.8)["eval_id"]
    with opened() as page:
        _go(page, f"#/call/{eval_id}")
        expect(page.locator("main")).to_contain_text("A precision of at least 0.8, with 90% confidence (n = 72).")
        expect(page.locator("main")).to_contain_text("The labels can promise a precision of")
        expect(page.locator("main")).to_contain_text("Each question against the baseline")


def test_only_the_page_that_holds_the_token_gets_in():
    with dashboard() as (_, link), httpx.Client(base_url=link.split("#")[0], trust_env=False) as client:
        code = link.split("=")[1]
        assert "default-src 'none'" in client.get("/").headers["content-security-policy"]
        token = {"x-jev-token": client.post("/session", content=code).json()["token"]}
        assert client.post("/session", content=code).status_code == 401
        assert client.post("/api/calls", json={}, headers=token).status_code == 200
        for headers in ({}, token | {"host": "evil.example"}, token | {"origin": "https://evil.example"}):
            assert client.post("/api/calls", json={}, headers=headers).status_code in (401, 403)


def test_it_exits_when_idle():
    with dashboard("--idle-minutes", "0.01") as (process, _):
        assert process.wait(20) == 0


def test_by_default_it_waits_an_idle_hour():
    with subprocess.Popen([JEV, "ui", "--no-open"], stdout=subprocess.PIPE, encoding="utf-8") as process:
        line = process.stdout.readline()
        process.kill()
    assert "after 60 idle minutes" in line
