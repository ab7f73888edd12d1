"""Labelling items from the keyboard and the mouse, in a real browser."""

import re

import pytest
from playwright.sync_api import expect

from tests.support.browser import go, opened
from tests.support.samples import MOOD, REFUND, TEAM, tickets, write_csv

MARKUP = "<img src=x onerror=\"document.title='run'\"> refund"


@pytest.fixture
def jev(serve):
    """A server process, because the browser's own event loop holds this thread."""
    return serve()


@pytest.fixture
def run(jev, project):
    def start(rows=12, **questions):
        write_csv(project / "t.csv", [("text",), *((f"{text} ({n})",) for n, (text, _) in enumerate(tickets(rows)))])
        return jev.call("jev_map", source="t.csv", questions=questions or {"team": TEAM})["run_id"]

    return start


def _audit(page, run_id):
    go(page, f"/review/next?run={run_id}&mode=audit")
    return _shown(page)


def _shown(page):
    expect(page.locator(".finder:focus")).to_have_count(1)
    return page.locator("h1").inner_text()


def _press(page, *keys):
    """Labels the item that is shown, waits for the next, and gives the labelled item's ref."""
    ref = _shown(page)
    page.wait_for_timeout(250)  # any sooner, the same key again is a double tap
    for key in keys:
        page.keyboard.press(key)
    expect(page.locator("h1")).not_to_have_text(ref)
    return ref


def _labels(jev, run_id, question="team"):
    items = jev.call("jev_results", run_id=run_id, question=question, filter="reviewed").get("items", [])
    return {item["ref"]: item["answer"] for item in items}


def test_a_held_key_a_double_click_and_a_typed_name_each_save_one_label(jev, run):
    run_id = run()
    with opened() as page:
        held = _audit(page, run_id)
        page.keyboard.down("1")
        expect(page.locator("h1")).not_to_have_text(held)
        clicked = _shown(page)
        for _ in range(10):
            page.keyboard.down("1")
        page.keyboard.up("1")

        box = page.locator(".option").nth(1).bounding_box()
        page.mouse.move(box["x"] + 50, box["y"] + 10)
        for count in (1, 2):  # the second click lands on the next item
            page.mouse.down(click_count=count)
            page.mouse.up(click_count=count)
            expect(page.locator("h1")).not_to_have_text(clicked)

        page.keyboard.type("billing")
        assert len(_labels(jev, run_id)) == 2
        typed = _press(page, "Enter")
    assert _labels(jev, run_id) == {held: "billing", clicked: "shipping", typed: "billing"}


def test_a_label_can_be_undone_or_changed_by_going_back(jev, run):
    run_id = run()
    with opened() as page:
        ref = _audit(page, run_id)
        _press(page, "1")
        _press(page, "Control+z")
        assert (_shown(page), _labels(jev, run_id)) == (ref, {})

        _press(page, "1")
        page.go_back()
        expect(page.locator("h1")).to_have_text(ref)
        _press(page, "2", "Control+Enter")
    assert _labels(jev, run_id) == {ref: "shipping"}


def test_an_audit_hides_the_answer_and_a_corrected_item_never_returns(jev, run):
    run_id = run(rows=4)
    with opened() as page:
        _audit(page, run_id)
        expect(page.locator("form#labels")).not_to_contain_text(re.compile(r"Jev|\d\.\d\d"))
        expect(page.locator(".highlighted")).to_have_count(0)
        expect(page.locator("main")).to_contain_text("An estimate needs 4 more")
        refs = [_press(page, "2") for _ in range(4)]
        expect(page.locator("h1")).to_have_text("Every item has been labelled")
    assert _labels(jev, run_id) == dict.fromkeys(refs, "shipping")
    assert len(set(refs)) == 4
    assert jev.call("jev_results", run_id=run_id, estimate=True)["estimate"]["n"] == 4


def test_the_uncertain_queue_starts_with_the_least_certain_and_shows_the_answer(jev, project):
    write_csv(project / "t.csv", [("text",), *((text,) for text, _ in tickets(30)), ("a refund",)])
    run_id = jev.call("jev_map", source="t.csv", questions={"refund": REFUND})["run_id"]
    with opened() as page:
        go(page, f"/review/next?run={run_id}&mode=uncertain")
        assert _shown(page) == "t.csv:32"
        expect(page.locator(".highlighted")).to_contain_text("Jev")


def test_every_question_needs_a_label_or_a_skip(jev, run):
    run_id = run(team=TEAM, refund=REFUND)
    with opened(refusals=1) as page:
        first = _audit(page, run_id)
        page.keyboard.press("2")
        with page.expect_response(lambda response: response.request.method == "POST"):
            page.keyboard.press("Control+Enter")
        expect(page.locator("body")).to_contain_text("Give one answer, or Skip, for: refund")
        assert _labels(jev, run_id, "team") == {}

        _press(page, "1")
        second = _press(page, "1", "-")
    assert _labels(jev, run_id, "refund")[first] is True
    assert _labels(jev, run_id, "team") == {first: "shipping", second: "billing"}
    assert jev.call("jev_results", run_id=run_id, question="refund", estimate=True)["estimate"]["n"] == 1


def test_wrong_is_an_option_like_the_others_so_it_cannot_be_given_with_an_answer(jev, run):
    run_id = run()
    with opened() as page:
        go(page, f"/review/{run_id}?ref=t.csv:2")
        page.keyboard.press("!")
        expect(page.locator("main")).to_contain_text("Marked wrong by a person")
        expect(page.locator("input:checked")).to_have_count(1)
    assert jev.call("jev_results", run_id=run_id, filter="reviewed")["items"][0]["marked_wrong"]


def test_many_options_are_whole_and_found_by_typing_and_a_level_has_its_own_number(jev, run):
    names = [f"card_payment_not_recognised_kind_{number}" for number in range(77)]
    criteria = {name: f"Reason number {number}" for number, name in enumerate(names)}
    run_id = run(kind={"type": "choice", "instructions": "Which kind is it?", "criteria": criteria}, mood=MOOD)
    with opened() as page:
        _audit(page, run_id)
        expect(page.get_by_placeholder("one of 77")).to_be_focused()
        options = page.locator("fieldset").first.locator(".option:visible")
        assert options.locator("b").all_inner_texts() == [*names, "Skip"]
        page.keyboard.type("kind 76")
        expect(options).to_have_text([re.compile("kind_76 Reason number 76")])
        ref = _press(page, "Enter", "2")
    assert _labels(jev, run_id, "kind") == {ref: names[76]}
    assert _labels(jev, run_id, "mood") == {ref: 2}


def test_review_lists_the_runs_with_their_progress_and_a_skipped_item_is_not_lost(run):
    run(rows=2)
    with opened(viewport={"width": 390, "height": 700}) as page:
        go(page, "/review")
        expect(page.get_by_role("link", name="Audit", exact=True)).to_be_in_viewport()
        expect(page.locator("tbody tr")).to_contain_text(re.compile(r"t\.csv.*0 of 2", re.DOTALL))
        page.get_by_role("link", name="Audit", exact=True).click()
        skipped = _press(page, "-")
        _press(page, "1")
        page.get_by_role("link", name="Go through them again").click()
        expect(page.locator("h1")).to_have_text(skipped)
        go(page, "/review")
        expect(page.locator("tbody tr")).to_contain_text("1 of 2")


def test_a_reviewed_item_shows_its_label_author_and_note_and_can_be_withdrawn(jev, run):
    run_id = run()
    with opened() as page:
        go(page, f"/review/{run_id}?ref=t.csv:3")
        page.keyboard.type("#a lost parcel")
        page.keyboard.press("Enter")
        page.keyboard.press("2")
        expect(page.locator("main")).to_contain_text("Labelled by a person")
        page.reload()
        expect(page.locator(".option:has(:checked)")).to_contain_text("shipping")
        expect(page.get_by_label("Note")).to_have_value("a lost parcel")
        page.get_by_role("button", name="Withdraw").click()
        expect(page.locator("input:checked")).to_have_count(0)
    assert _labels(jev, run_id) == {}


def test_an_ask_is_labelled_too_and_stored_text_stays_text(serve):
    server = serve()
    call_id = server.call("jev_ask", state=MARKUP, questions={"q": REFUND})["bridge"]["call_id"]
    run_id = server.call("jev_map", items=[MARKUP], questions={"team": TEAM})["run_id"]
    with opened() as page:
        assert "code=" not in page.url
        for path in (f"/runs/{run_id}", f"/review/{run_id}", "/review/next?mode=audit"):
            go(page, path)
            expect(page.locator("main")).to_contain_text("<img src=x onerror=")
            assert page.locator("main img").count() == 0
        _press(page, "0")
    call = server.call("jev_history", id=call_id)
    assert (call["verdict"], call["reviewed_by"]) == ("incorrect", "person")


def test_the_keys_still_label_after_a_click_on_the_text(jev, run):
    run_id = run()
    with opened() as page:
        keyed = _audit(page, run_id)
        page.locator(".evidence").click()
        page.keyboard.press("2")
        expect(page.locator("h1")).not_to_have_text(keyed)

        page.locator(".evidence").click()
        page.keyboard.type("billing")
        typed = _press(page, "Enter")
    assert _labels(jev, run_id) == {keyed: "shipping", typed: "billing"}


def test_a_double_tap_saves_one_item(jev, run):
    run_id = run(refund=REFUND)
    with opened() as page:
        tapped = _audit(page, run_id)
        # The page's own clock times the taps, so that a busy machine cannot part them.
        page.evaluate("""async () => {
            const taps = [1, 2].map(() => new KeyboardEvent("keydown", {key: "1", bubbles: true, cancelable: true}));
            const first = document.querySelector("h1");
            document.activeElement.dispatchEvent(taps[0]);
            while (first.isConnected || document.querySelector("[inert]")) await new Promise(requestAnimationFrame);
            document.activeElement.dispatchEvent(taps[1]);
        }""")
        second = _press(page, "0")
    assert _labels(jev, run_id, "refund") == {tapped: True, second: False}


def test_a_wrong_key_is_ignored_and_undo_first_takes_back_a_pick_on_this_item(jev, run):
    run_id = run(team=TEAM, refund=REFUND)
    with opened() as page:
        _audit(page, run_id)
        first = _press(page, "7", "1", "0")
        second = _press(page, "1", "Control+z", "2", "1")
    assert _labels(jev, run_id) == {first: "billing", second: "shipping"}


def test_a_change_goes_through_the_questions_and_is_not_dropped_unasked(jev, run):
    run_id = run(team=TEAM, refund=REFUND)
    jev.call("jev_review", run_id=run_id, items=[{"ref": "t.csv:2", "expected": {"team": "billing", "refund": True}}])
    with opened() as page:
        go(page, f"/review/{run_id}?ref=t.csv:2")
        expect(page.get_by_text("Not saved yet")).to_be_hidden()
        page.keyboard.press("2")
        page.keyboard.press("0")
        expect(page.get_by_text("Not saved yet")).to_be_in_viewport()
        asked = []
        page.on("dialog", lambda dialog: (asked.append(dialog.message), dialog.dismiss()))
        page.get_by_role("link", name="Overview").click()
        assert asked == ["Leave without saving this item?"]
        page.get_by_role("button", name="Save").click()
        expect(page.get_by_text("Not saved yet")).to_be_hidden()
    assert _labels(jev, run_id) == {"t.csv:2": "shipping"}
    assert _labels(jev, run_id, "refund") == {"t.csv:2": False}
