"""The overview, the calls and the evaluations, in a real browser."""

import json
import re
import time
from urllib.parse import urlencode

import pytest
from playwright.sync_api import expect

from jev_plugin.clock import local_midnight
from jev_plugin.errors import JevError
from jev_plugin.model.formatting import money
from jev_plugin.simulator.validation import Refusal
from tests.support.browser import go, opened
from tests.support.mcp_client import McpClient
from tests.support.release import RELEASE, released_jev
from tests.support.samples import MOOD, REFUND, STATE, TEAM, tickets, write_csv

MARKUP = "<img src=x onerror=\"document.title='run'\"> refund"
PHONE = {"width": 390, "height": 700}
TRIAGE = {"cases": "tickets-labelled.csv", "set": "triage"}


def _ask(jev, state, **questions):
    call_id = jev.ask(state, questions or {"q": REFUND})["bridge"]["call_id"]
    jev.session.store.writer.flush()
    return call_id


def _card(page, name):
    return page.get_by_role("region", name=name, exact=True)


def _listed(page):
    return page.locator("tbody a").evaluate_all("links => links.map(link => link.id)")


def _fits(page):
    return page.evaluate("document.documentElement.scrollWidth <= innerWidth")


def _move_to(folder, jev, monkeypatch):
    folder.mkdir(parents=True)
    monkeypatch.chdir(folder)
    jev.restart()
    return str(folder.resolve())


def test_empty_pages_say_how_to_start_and_follow_the_first_call(cli):
    with opened(viewport=PHONE) as page:
        go(page, "/evaluations")
        expect(page.locator("main")).to_contain_text("jev eval run")
        for path in ("/calls", "/"):
            go(page, path)
            expect(page.locator("main")).to_contain_text("jev key set")
            expect(page.locator("main")).to_contain_text("jev demo")
        cli("ask", "--state", STATE, "--noul", "Is it?")
        expect(_card(page, "Spent today")).to_contain_text("1 call")
        assert _fits(page)


def test_back_and_reload_keep_the_list_the_place_and_the_scope(jev, project):
    for number in range(90):
        _ask(jev, f"parcel {number}")
    _ask(jev, STATE)
    with opened(viewport={"width": 1280, "height": 500}) as page:
        go(page, "/calls")
        for label, value in (("Project", str(project)), ("Period", "30"), ("Theme", "dark"), ("Filter", "live")):
            page.get_by_label(label, exact=True).select_option(value)
            page.wait_for_url(re.compile(re.escape(urlencode({"": value}))))
        page.get_by_label("Search").fill("parcel")
        expect(page.locator("main")).to_contain_text("1 to 50 of 90")
        page.get_by_role("link", name="Next").click()
        expect(page.locator("main")).to_contain_text("51 to 90 of 90")
        url, rows, link = page.url, _listed(page), page.get_by_role("link", name="parcel 3", exact=True)
        link.scroll_into_view_if_needed()
        place = page.evaluate("scrollY")
        link.click()
        expect(_card(page, "State")).to_contain_text("parcel 3")
        for come_back in (page.go_back, page.reload):
            come_back()
            expect(page.get_by_label("Search")).to_have_value("parcel")
            expect(page.get_by_label("Project")).to_have_value(str(project))
            expect(page.get_by_label("Period")).to_have_value("30")
            expect(page.locator("html")).to_have_css("color-scheme", "dark")
            assert page.url == url
            assert _listed(page) == rows
            assert page.evaluate("scrollY") == place > 0


@pytest.mark.parametrize("name", ["unreviewed", "slow"])
def test_paging_keeps_the_focus_and_skips_no_row_while_the_list_changes(jev, serve, name):
    asked = [_ask(jev, f"parcel {number}") for number in range(60)]
    server = serve()
    with opened() as page:
        go(page, f"/calls?filter={name}&q=parcel")
        first = _listed(page)
        for call_id in first[-3:]:
            server.call("jev_review", id=call_id, verdict="correct")
        server.call("jev_ask", state="parcel that is new", questions={"q": REFUND})
        page.get_by_role("link", name="Next").press("Enter")
        page.wait_for_url(re.compile("before="))
        expect(page.get_by_role("link", name="Next")).to_be_focused()
        assert sorted(call_id for call_id in first + _listed(page) if call_id in asked) == sorted(asked)


def test_search_ignores_case_and_distance_and_the_syntax_of_questions(jev):
    german, russian = _ask(jev, "Über den Wolken ist es still"), _ask(jev, {"text": 'ПРИВЕТ [a*] "100%"'})
    typed = _ask(jev, "Aber what type is it", team=TEAM)
    run = jev.map(None, {"q": REFUND}, items=[*(f"Thanks {n}" for n in range(60)), "Ärger with the late parcel"])[
        "run_id"
    ]
    jev.review(id=german, verdict="correct", note="Schön")
    found = {
        "über": [german],
        "still wolken": [german],
        "SCHÖN wolken": [german],
        "wolken parcel": [],
        "привет": [russian],
        '[a*] "100%"': [russian],
        "type": [typed],
        "noul": [],
        "criteria": [],
        "shipping": [typed],
        "parcel ärger": [run],
        "thanks": [run],
    }
    for words, ids in found.items():
        assert [call["id"] for call in jev.history(q=words)["calls"]] == ids, words
    with opened() as page:
        for words, ids in found.items():
            go(page, "/calls?" + urlencode({"q": words}))
            assert _listed(page) == ids, words


def test_a_call_shows_its_request_as_sent_and_its_review(jev, api):
    state = {"z": MARKUP, "10": 1234567890123456789, "2": [1.0, None]}
    answered = _ask(jev, state, team=TEAM, mood=MOOD, refund=REFUND)
    sent = api.received[-1][1]
    jev.review(id=answered, expected={"team": "technical"}, note="It is a crash", by="person")
    api.faults.queued.append(Refusal(402, {}))
    with pytest.raises(JevError):
        jev.ask(state | {"z": "other"}, {"team": TEAM})
    failed = jev.history(filter="errors")["calls"][0]["id"]
    with opened(viewport=PHONE) as page:
        go(page, "/calls")
        expect(page.locator("main")).to_contain_text("<img src=x onerror=")
        go(page, f"/calls/{answered}")
        shown = json.loads(_card(page, "The request as sent").locator("pre").inner_text())
        assert json.dumps(shown) == json.dumps(sent)
        expect(_card(page, "State").locator("dt")).to_have_text(["z", "10", "2"])
        expect(_card(page, "Question team")).to_contain_text("Labelled technical by: person")
        expect(_card(page, "Review")).to_contain_text("It is a crash")
        expect(page.locator("#review")).to_have_attribute("href", f"/review/{answered}")
        assert page.locator("main img").count() == 0
        assert _fits(page)

        go(page, f"/calls/{failed}")
        expect(page.locator("main")).to_contain_text("It failed")
        expect(_card(page, "State")).to_contain_text("1234567890123456789")
        expect(_card(page, "Question team")).to_contain_text("Parcel, courier")
        assert page.locator("#review").count() == 0


def test_the_spend_of_today_and_of_a_project_equals_the_cost_report(jev, api, cli, clock, tmp_path, monkeypatch):
    _move_to(tmp_path / "work" / "app", jev, monkeypatch)
    since_midnight = time.time() - local_midnight(int(time.time() * 1000)) / 1000
    clock(seconds=-since_midnight - 60)
    _ask(jev, "Just before midnight")
    clock(seconds=since_midnight + 60)
    _ask(jev, STATE)
    other = _move_to(tmp_path / "play" / "app", jev, monkeypatch)
    api.faults.queued.append("reset")
    _ask(jev, STATE * 40)
    report, printed = json.loads(cli("stats", "--json").stdout), cli("stats").stdout
    by_project = {row["project"]: row["cost_usd"] for row in report["by_project"]}
    assert report["today"]["cost_usd"] < report["cost_usd"]
    with opened(viewport=PHONE) as page:
        for title in ("Spent in 7 days", "Spent today"):
            figure = _card(page, title).locator("strong")
            assert f"Spent            {figure.inner_text()}" in printed
            assert figure.evaluate("each => each.scrollWidth <= each.clientWidth && each.offsetHeight < 40")
        expect(_card(page, "Spent today")).to_contain_text(f"{money(report['possibly_billed_usd'])} more possibly")
        expect(page.locator("#project option")).to_have_text(["All projects", "play/app", "work/app"])

        go(page, "/?days=today")
        expect(_card(page, "Where it went")).to_contain_text(f"${report['today']['cost_usd']:.6f}")
        page.get_by_label("Project", exact=True).select_option(other)
        expect(_card(page, "Spent today")).to_contain_text(f"${by_project['play/app']:.6f}")


def test_the_overview_follows_the_budget(jev, home):
    _ask(jev, STATE)
    with opened() as page:
        (home / ".env").write_text("JEV_DAILY_BUDGET_USD=12.5\n", encoding="utf-8")
        expect(_card(page, "Spent today")).to_contain_text("of $12.50 left")


def test_questions_with_the_same_id_are_told_apart(jev, cli):
    for question in (REFUND, TEAM, TEAM | {"criteria": {"a": None, "b": None}}):
        jev.review(id=_ask(jev, STATE, q=question), verdict="correct")
    with opened() as page:
        names = _card(page, "Accuracy").locator("td.wide").all_inner_texts()
    assert len(set(names)) == 3
    assert REFUND["instructions"] in "".join(names)
    assert REFUND["instructions"] in cli("history").stdout


def test_an_evaluation_shows_its_source_its_guarantees_and_its_baseline(jev, examples):
    baseline = jev.evaluate(**TRIAGE)["eval_id"]
    report = jev.evaluate(**TRIAGE, baseline=baseline, tune=True, precision=0.8)
    saved = [each[side] for each in report["tuned"] for side in ("accept", "reject") if each[side] is not None]
    with opened(viewport=PHONE) as page:
        go(page, "/evaluations")
        page.get_by_role("link", name="tickets-labelled.csv").first.click()
        expect(page.locator("main")).to_contain_text(f"Set: triage · {report['eval_id']}")
        thresholds = _card(page, "Thresholds")
        expect(thresholds).to_contain_text("A precision of at least 0.8, with 90% confidence (n = 72).")
        expect(thresholds.get_by_text("saved")).to_have_count(len(saved))
        expect(thresholds.locator("tr", has_text="The labels can promise").first).not_to_contain_text("saved")
        expect(_card(page, "Coverage")).to_contain_text("is no threshold")
        expect(_card(page, "Comparison")).to_contain_text("within noise")
        expect(page.get_by_role("img", name="Reliability")).to_be_visible()
        assert _fits(page)


@pytest.mark.parametrize("label_count", [3, 77])
def test_every_failing_case_is_shown_and_the_matrix_leads_to_its_own(jev, api, project, label_count):
    labels = [f"a_rather_long_name_for_intent_{number}" for number in range(label_count)]
    rows = [(text, labels[number % label_count]) for number, (text, _) in enumerate(tickets(90))]
    write_csv(project / "cases.csv", [("text", "intent"), *rows, ("forbidden", labels[0])])
    api.faults.blocked_text = "forbidden"
    question = {"type": "choice", "instructions": "Which intent?", "criteria": dict.fromkeys(labels)}
    report = jev.evaluate("cases.csv", questions={"intent": question}, layout="single")
    failing = report["counts"]["failed"] + report["counts"]["errors"]
    with opened(viewport=PHONE) as page:
        go(page, f"/evaluations/{report['eval_id']}")
        expect(_card(page, "Error messages")).to_contain_text(next(iter(report["error_messages"])))
        expect(_card(page, "Confusion matrix").locator("tbody tr")).to_have_count(label_count)
        assert _fits(page)
        texts = set()
        for offset in range(0, failing, 25):
            expect(_card(page, "Failing cases")).to_contain_text(f"{offset + 1} to ")
            texts.update(page.locator(".case pre").all_inner_texts())
            page.get_by_role("link", name="Next").dispatch_event("click")
        assert len(texts) == failing

        pair = report["metrics"][0]["confused"][0]
        page.locator(f"[id='cell {pair['expected']} {pair['got']}']").click()
        expect(page.locator(".case")).to_have_count(min(pair["count"], 25))
        expect(_card(page, "Failing cases")).to_contain_text(f"of {pair['count']}")


@pytest.mark.parametrize("history", ["full", "meta"])
def test_wordings_are_ranked_with_or_without_their_text(jev, project, history):
    jev.restart(TYPESAFE_HISTORY=history)
    write_csv(project / "cases.csv", [("text", "team"), *tickets(30), ("My parcel is late", "billing")])
    questions = {"a": TEAM, "b": TEAM | {"instructions": "Who takes `item`?"}}
    report = jev.evaluate("cases.csv", questions=questions, labels={"a": "team", "b": "team"})
    call_id = _ask(jev, STATE, team=TEAM, mood=MOOD, refund=REFUND)
    with opened() as page:
        go(page, f"/calls/{report['eval_id']}")
        expect(page.locator("main")).to_contain_text("allowing for its having been picked")
        expect(_card(page, "Failing cases")).to_contain_text("cases.csv:32")
        page.get_by_role("link", name="b", exact=True).click()
        expect(page.locator("main")).to_contain_text("Reliability of b")
        go(page, f"/calls/{call_id}")
        expect(_card(page, "State")).to_contain_text(STATE if history == "full" else "did not keep")


def test_an_evaluation_of_the_first_release_opens(examples, tmp_path):
    old_jev = released_jev(tmp_path / "old") or pytest.skip(f"this clone lacks commit {RELEASE}")
    with McpClient([*old_jev, "serve"]) as old:
        baseline = old.call("jev_eval", **TRIAGE)["eval_id"]
        old.call("jev_eval", **TRIAGE, baseline=baseline, tune=True, precision=0.8)
    with opened() as page:
        go(page, "/evaluations")
        page.locator("tbody a").first.click()
        expect(_card(page, "Thresholds")).to_contain_text("tuned by 0.1.0")
        expect(_card(page, "Comparison")).to_contain_text("within noise")
        expect(_card(page, "Failing cases")).to_contain_text("were not kept")
