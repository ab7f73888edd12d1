"""The page of a run, in a real browser."""

import csv
import json
import re

import pytest
from playwright.sync_api import expect

from tests.support.browser import go, opened
from tests.support.samples import REFUND, TEAM, tickets, write_csv


@pytest.fixture
def run_id(jev, project):
    rows = [(f"{text} ({n})", "open" if n % 3 else "closed") for n, (text, _) in enumerate(tickets(120))]
    write_csv(project / "t.csv", [("text", "status"), *rows, ("Über den Preis der Rechnung", "open")])
    return jev.map("t.csv", {"team": TEAM, "refund": REFUND}, fields=["text"])["run_id"]


def _apply(page, label, text):
    page.get_by_label(label).last.fill(text)
    page.get_by_role("button", name="Apply").click()


def test_bars_and_conditions_filter_the_list_which_survives_back_and_downloads_whole(jev, run_id):
    wanted = jev.call(
        "jev_results", run_id=run_id, question="team", answer="billing", where=["status=open"], limit=200
    )["items"]
    with opened() as page:
        go(page, f"/runs/{run_id}")
        page.locator(".bars").get_by_role("link", name="billing").click()
        expect(page.get_by_label("Answer").last).to_have_value("billing")
        _apply(page, "Where", "status=open")
        expect(page.locator("main")).to_contain_text(f"of {len(wanted)}")
        refs = page.locator("td.ref a").all_inner_texts()
        page.locator("td.ref a").first.click()
        expect(page.locator("h1")).to_have_text(refs[0])
        for come_back in (page.go_back, page.reload):
            come_back()
            expect(page.locator("td.ref a")).to_have_text(refs)

        page.get_by_label("Format").select_option("csv")
        with page.expect_download() as download:
            page.get_by_role("button", name="Download").click()
        rows = list(csv.DictReader(download.value.path().read_text(encoding="utf-8-sig").splitlines()))
    assert sorted(row["text"] for row in rows) == sorted(item["excerpt"] for item in wanted)


def test_search_groups_and_changes_from_another_run(jev, run_id):
    reworded = TEAM | {"criteria": TEAM["criteria"] | {"shipping": "Refunds and invoices"}}
    later = jev.map("t.csv", {"team": reworded}, fields=["text"])["run_id"]
    moved = jev.call("jev_results", run_id=later, changed_from=run_id)["total"]
    with opened() as page:
        go(page, f"/runs/{later}")
        _apply(page, "Search", "rechnung über")
        expect(page.locator("tbody tr")).to_have_text([re.compile("Über den Preis")])

        go(page, f"/runs/{later}")
        _apply(page, "Group by", "status")
        page.get_by_role("row", name="closed").get_by_role("link", name="40", exact=True).click()
        expect(page.locator("main")).to_contain_text("1 to 40 of 40")

        go(page, f"/runs/{later}")
        page.get_by_label("Changed from").last.select_option(run_id)
        expect(page.locator("main")).to_contain_text(f"{moved} of 121 decisions changed")
    assert moved


def test_after_reviews_the_counts_and_the_estimate_are_those_of_the_command_line(jev, run_id, cli):
    drawn = jev.call("jev_results", run_id=run_id, question="team", order="audit", limit=40)["items"]
    labels = [{"ref": item["ref"], "expected": {"team": "shipping"}} for item in drawn]
    jev.call("jev_review", run_id=run_id, items=labels)

    def reported(*flags):
        return json.loads(cli("results", run_id, "--question", "team", "--json", *flags).stdout)

    with opened() as page:
        go(page, f"/runs/{run_id}")
        expect(page.locator("[id='filter uncertain']")).to_have_text(
            f"{reported('--filter', 'uncertain')['total']} uncertain"
        )
        shipping = page.locator(".bars").first.get_by_role("link", name="shipping")
        expect(shipping).to_contain_text(str(reported("--answer", "shipping")["total"]))
        expect(page.locator("main")).to_contain_text("True shares of team: 40 random labels")
