"""Where a log's events begin and end."""

import re
import shutil
import subprocess
import sys
import time
from itertools import count, islice

import pytest
from hypothesis import given
from hypothesis import strategies as st

from jev_plugin.sources.readers.events import MAX_EVENT_LINES, split_events

# In each sample, "»" marks the first line of an event.
SAMPLES = {
    "python": """\
»2024-05-01 10:00:00,001 INFO started
»2024-05-01 10:00:01,002 ERROR query failed
Traceback (most recent call last):
  File "db.py", line 3, in query
    ERROR = connect()
OSError: refused
Is the server running?

The above exception was the direct cause of the following exception:

Traceback (most recent call last):
  File "app.py", line 9, in main
shop.Unavailable: no database
try again later
»2024-05-01 10:00:02,003 INFO retrying""",
    "python without timestamps": """\
»started
»tasks failed
  + Exception Group Traceback (most recent call last):
  |   File "app.py", line 9, in main
  | ExceptionGroup: tasks (1 sub-exception)
  +-+---------------- 1 ----------------
    | ValueError: bad
    +------------------------------------
»retrying
»gave up
Traceback (most recent call last):
  File "app.py", line 9, in main
KeyboardInterrupt
»Traceback (most recent call last):
  File "app.py", line 2, in stop
KeyError: 'pid'
»stopped""",
    "a logger's prefix on each line": """\
»2024-05-01 10:00:00.100 77 INFO api started
»2024-05-01 10:00:01.100 77 ERROR api Traceback (most recent call last):
2024-05-01 10:00:01.101 77 ERROR api   File "app.py", line 9, in main
2024-05-01 10:00:01.102 77 ERROR api KeyError: 'cart'
»2024-05-01 10:00:02.100 77 ERROR api disk is full""",
    "java": """\
»2024-05-01T10:00:00.001Z  INFO 7 --- [main] started
»2024-05-01T10:00:01.001Z ERROR 7 --- [main] query failed

java.lang.IllegalStateException: two
lines
\tat shop.Db.query(Db.java:3) ~[shop.jar:1.0]
\tSuppressed: java.io.IOException: closed
\t\t... 1 more
Caused by: java.net.ConnectException: refused
\t... 12 common frames omitted

»2024-05-01T10:00:02.001Z  INFO 7 --- [main] retrying
»Exception in thread "main" java.lang.Error: gave up
\tat shop.Main.main(Main.java:9)""",
    "node": """\
»listening
»request failed Error: query
    at query (/app/db.js:3:9) {
  [cause]: Error: refused
      at node:net:1555:16
}
»closing
»/app/main.js:4
throw new TypeError("bad");
^

TypeError: bad
    at Object.<anonymous> (/app/main.js:4:7)

Node.js v20.1.0""",
    "go": """\
»2024/05/01 10:00:00 started
»panic: runtime error: invalid memory address
[signal SIGSEGV: segmentation violation]

goroutine 18 [running]:
main.(*Shop).Pay(...)
\t/app/main.go:4
created by main.main in goroutine 1
\t/app/main.go:5 +0x90
»2024/05/01 10:00:05 started""",
    "go test": """\
»--- FAIL: TestCart (0.00s)
    --- FAIL: TestCart/empty (0.00s)
        cart_test.go:5: got 1
»--- FAIL: TestPay (0.00s)
panic: no card [recovered]

goroutine 12 [running]:
shop.TestPay(0x1cf4)
\t/app/pay_test.go:7 +0x16
»FAIL\tshop\t0.004s""",
    "go test -v": """\
»=== RUN   TestCart
=== RUN   TestCart/empty
2024/05/01 10:00:00 opened
    cart_test.go:5: got 1
--- FAIL: TestCart (0.00s)
    --- FAIL: TestCart/empty (0.00s)
»=== RUN   TestPay
--- PASS: TestPay (0.00s)
»FAIL""",
    "pytest, cut short": """\
»________ test_cart ________

>       assert total == 3
E       assert 2 == 3

test_shop.py:4: AssertionError
»________ test_pay ________

E       KeyError: 'card'

test_shop.py:9: KeyError
»2024-05-01 10:00:00 INFO uploading""",
    "maven": """\
»[INFO] Running shop.CartTest
»[ERROR] shop.CartTest.total -- Time elapsed: 0.003 s <<< FAILURE!
Wanted but not invoked:
cart.add();

\tat shop.CartTest.total(CartTest.java:8)

»[ERROR] shop.CartTest.pay -- Time elapsed: 0.001 s <<< ERROR!
java.lang.AssertionError:

Expected: <3>
\tat shop.CartTest.pay(CartTest.java:12)
»[INFO] Results:""",
    "gradle": """\
»CartTest > total() STANDARD_OUT
    10:00:00 INFO opened

CartTest > total() FAILED
    java.lang.AssertionError at CartTest.java:8

»CartTest > pay() FAILED
    java.lang.Error at CartTest.java:12
»2 tests completed, 2 failed""",
    "jest": """\
»FAIL ./cart.test.js
»  ● cart › adds

    Expected: 3

    > 3 | expect(total).toBe(3);
      at Object.toBe (cart.test.js:3:42)

»  ● cart › pays

    thrown: "no card"
»Tests:       2 failed, 2 total""",
    "mocha": """\
»    1) adds
»    ✔ pays
»  1 failing
»  1) cart
       adds:

      AssertionError [ERR_ASSERTION]: not equal:
+ actual - expected

      at Context.<anonymous> (cart.test.js:3:42)
»npm ERR! Test failed.""",
    "cargo": """\
»---- adds stdout ----
opened

thread 'adds' panicked at src/lib.rs:1:53:
assertion failed
»failures:
    adds""",
    "pem": """\
»loaded
»-----BEGIN CERTIFICATE-----
bm90IGEgcmVhbCBjZXJ0aWZpY2F0ZQ
YWJj
-----END CERTIFICATE-----
»listening""",
    "json lines": """\
»{"level":"error","stack":"Error: bad\\n    at main (/app/main.js:4:7)"}
»{"level":"info","message":"Traceback (most recent call last):"}
»Traceback (most recent call last):
  File "app.py", line 9, in main
KeyError: 'cart'
»{"level":"info"}""",
}
PREFIXES = [
    "{}",
    "\x1b[31m{}\x1b[0m",
    "2024-05-01T10:00:00.1234567Z {}",
    "test\tRun tests\t2024-05-01T10:00:00.1234567Z {}",
    "web-1  | {}",
    "web-1  | 2024-05-01T10:00:00.123456789Z {}",
    "[pod/web-5d9/app] 2024-05-01T10:00:00.123456789Z {}",
    "May 01 10:00:00 host shop[12]: {}",
]
ODD_STARTS = [
    "Traceback (most recent call last):",
    "________ banner ________",
    "=" * 70,
    "=== RUN   TestCart",
    "---- adds stdout ----",
    "-----BEGIN CERTIFICATE-----",
    "panic: disk",
    "Error: disk",
    "1) first",
]
FAILING_TESTS = """
import unittest

class Shop(unittest.TestCase):
    def test_cart(self):
        print("2024-05-01 10:00:00 INFO " + "cart".upper())
        self.assertEqual([1, 2], [1, 3], "cart".title())

    def test_pay(self):
        print("pay".upper())
        try:
            {}["card"]
        except KeyError:
            raise ValueError("two\\n\\nlines " + "pay".title())
"""
FAILING_NODE_TESTS = """
const {describe, it} = require("node:test");
describe("shop", () => {
    it("test_cart", () => require("assert").deepStrictEqual({a: 1}, {a: "Cart"}));
    it("test_pay", () => { throw new Error("two\\n\\nlines Pay"); });
});
"""
_SAMPLE_LINES = [line for sample in SAMPLES.values() for line in sample.replace("»", "").split("\n")]
_LINES = st.lists(
    st.builds(str.format, st.sampled_from(PREFIXES), st.sampled_from(_SAMPLE_LINES + ODD_STARTS) | st.text(max_size=9)),
    max_size=60,
)


def _starts(lines, start=None):
    return [number for number, _ in split_events(lines, start)]


def _events_of(command, folder):
    done = subprocess.run(command, cwd=folder, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, check=False)
    return ["\n".join(lines) for _, lines in split_events(done.stdout.decode(errors="replace").splitlines())]


@pytest.mark.parametrize("name", SAMPLES)
def test_events_start_where_they_are_marked_under_any_prefix(name):
    marked = SAMPLES[name].split("\n")
    expected = [number for number, line in enumerate(marked, 1) if line.startswith("»")]
    for prefix in PREFIXES:
        assert _starts(prefix.format(line.removeprefix("»")) for line in marked) == expected, prefix


@pytest.mark.parametrize("runner", ["pytest", "pytest --color=yes --tb=short", "pytest --tb=native", "unittest -b"])
def test_a_python_test_failure_keeps_its_name_its_error_and_its_output(tmp_path, runner):
    (tmp_path / "test_shop.py").write_text(FAILING_TESTS, encoding="utf-8")
    events = _events_of([sys.executable, "-m", *runner.split(), "test_shop.py"], tmp_path)
    for name, other in (("cart", "pay"), ("pay", "cart")):
        (event,) = [event for event in events if f"test_{name}" in event and name.upper() in event]
        assert name.title() in event
        assert other.upper() not in event


@pytest.mark.skipif(not shutil.which("node"), reason="needs node")
@pytest.mark.parametrize("reporter", ["spec", "tap"])
def test_a_node_test_failure_keeps_its_name_and_its_error(tmp_path, reporter):
    (tmp_path / "shop.js").write_text(FAILING_NODE_TESTS, encoding="utf-8")
    events = _events_of(["node", "--test", f"--test-reporter={reporter}", "shop.js"], tmp_path)
    assert any("test_cart" in event and "Cart" in event and "Pay" not in event for event in events)
    assert any("test_pay" in event and "Pay" in event and "Cart" not in event for event in events)


def test_another_service_does_not_cut_a_trace_or_introduce_it():
    lines = [
        "db-1   | ready",
        "web-1  | Traceback (most recent call last):",
        'web-1  |   File "app.py", line 9, in main',
        "db-1   | checkpoint",
        "web-1  | KeyError: 'cart'",
        "db-1   | checkpoint",
    ]
    assert _starts(lines) == [1, 2, 6]


@pytest.mark.parametrize("line", ["served a page", "2024-05-01 10:00:00 INFO served", '{"level":"info"}'])
@pytest.mark.parametrize("odd", ODD_STARTS)
def test_an_odd_start_does_not_swallow_the_log(odd, line):
    assert len(_starts([odd, *[line] * 300])) >= 300


def test_a_start_pattern_replaces_the_rules_and_ignores_colours():
    lines = ["preamble", "", "\x1b[1m## one\x1b[0m", "2024-05-01 10:00:00 INFO a", "", "## two"]
    assert list(split_events(lines, re.compile("^## "))) == [(1, lines[:1]), (3, lines[2:4]), (6, lines[5:])]


@pytest.mark.parametrize("start", [None, re.compile("Error")])
def test_a_very_long_event_is_cut(start):
    lines = ["java.lang.StackOverflowError", *["\tat shop.Cart.total(Cart.java:8)"] * (2 * MAX_EVENT_LINES)]
    assert [len(event) for _, event in split_events(lines, start)] == [MAX_EVENT_LINES, MAX_EVENT_LINES, 1]


def test_a_trace_is_whole_wherever_it_falls_in_a_long_log():
    trace = ["ERROR failed", "java.lang.Error: bad", *["\tat shop.Cart.total(Cart.java:8)"] * 5]
    assert [event for _, event in split_events(trace * 1_000)] == [trace] * 1_000


def test_an_endless_log_yields_events():
    assert list(islice(split_events(f"line {number}" for number in count(1)), 2)) == [(1, ["line 1"]), (2, ["line 2"])]


@pytest.mark.parametrize("line", [*ODD_STARTS, "", "web-1  | ", "Caused by: x", "    at a (b.js:1:2)"])
def test_many_starts_take_little_time(line):
    started = time.process_time()
    _starts([line] * 10_000)
    assert time.process_time() - started < 2


@pytest.mark.parametrize("piece", ["a", "a.", "_", "_ ", " ", "at (", "\t", "> ", "<", "Error", "1", "    at "])
def test_long_lines_take_little_time(piece):
    line = piece * 50_000 + "!"
    started = time.process_time()
    _starts(["-----BEGIN KEY-----", line, "________ title ________", line, "Error: bad", line, f"at {line}"])
    assert time.process_time() - started < 2


@given(_LINES, st.sampled_from([None, re.compile("ERROR|^$")]))
def test_every_line_that_is_not_blank_is_in_one_event_unchanged(lines, start):
    numbers = []
    for first, event in split_events(lines, start):
        assert event == lines[first - 1 : first - 1 + len(event)]
        assert event[0].strip()
        assert event[-1].strip()
        numbers += [number for number, line in enumerate(event, first) if line.strip()]
    assert numbers == [number for number, line in enumerate(lines, 1) if line.strip()]
