"""Splitting source code into functions, and choosing where its excerpt starts."""

import itertools
import random
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import given
from hypothesis import strategies as st

from jev_plugin.model.code_excerpts import telling_part
from jev_plugin.sources.readers.functions import Span, find_spans, parsing

# Each line starts with the name of the span that begins on it (in brackets if it is not a function),
# with nothing if it continues a span or is blank, and with "-" if it is in no span.
SAMPLES = {
    "a.py": """
        []             |import os
                       |
        [Client]       |class Client:
        Client.send    |    # Retries twice.
                       |    @retry(2)
                       |    async def send(self):
                       |        def nested(): pass
        [Client.Pool]  |    class Pool:
        Client.Pool.get|        def get(self): ...
        []             |main()
    """,
    "a.js": """
        load                   |/** Loads. */
                               |export const load = async () => {
                               |};
        module.exports.save    |module.exports.save = function () {};
        []                     |const ids = rows.map(row => row.id);
                               |const api = {
        api.get                |  get() {},
        api.put                |  put: () => <b>ok</b>,
        -                      |};
        app.get("/x")          |app.get("/x", auth, (request) => {
                               |});
        -                      |describe("cart", () => {
        describe("cart").it("adds")|  it("adds", () => {});
        -                      |});
        router.get("/a")       |router
                               |  .get("/a", () => {})
        post("/b")             |  .post("/b", () => {});
    """,
    "a.ts": """
        [Cart]          |export class Cart {
        Cart.constructor|  constructor(private id: string) {}
        Cart.add        |  @Post()
                        |  add<T>(item: T) {}
        Cart.clear      |  clear = () => {};
        -               |}
        parse           |export function parse(text: string): number;
                        |export function parse(text: unknown) { return <number>text; }
    """,
    "a.tsx": """
        Row|const Row = memo((props: Props) => (
           |  <li>{props.name}</li>
           |));
    """,
    "a.go": """
        []              |package web
        Server.ServeHTTP|// ServeHTTP serves.
                        |func (s *Server[T]) ServeHTTP() {}
        now             |var now = func() int { return 1 }
    """,
    "a.rs": """
        [Vec]   |impl<T> Stack for Vec<T> {
        Vec.push|    /// Pushes.
                |    #[inline]
                |
                |    pub fn push(&mut self) {}
        -       |}
    """,
    "A.java": """
        [Outer]        |abstract class Outer {
                       |  abstract void stop();
        Outer.Outer    |  Outer() {}
        [Outer.Inner]  |  class Inner {
        Outer.Inner.run|    /** Runs. */
                       |    @Override
                       |    public void run() {}
        -              |  }
        -              |}
    """,
    "a.c": """
        []     |int declared(void);
               |#ifdef WIN32
        name   |static char *name(void) { return 0; }
        -      |#else
        name   |API_EXPORT char *name(void) {
               |#if OLD
               |  if (a) {
               |#else
               |  if (b) {
               |#endif
               |    each(item, list) { use(item, struct x); }
               |  }
               |}
        -      |#endif
        handler|void (*handler(int signal))(int) { return 0; }
    """,
    "a.h": """
        -                |namespace db {
        [Table]          |class DB_EXPORT Table {
        -                | public:
        Table.~Table     |  ~Table() {}
        Table.operator<  |  bool operator<(Table& other) { return true; }
        -                |};
        Map.find         |template <typename K>
                         |K& Map<K>::find() {}
        TEST(Table, Opens)|TEST(Table, Opens) {}
        -                |}  // namespace db
    """,
    "A.cs": """
        [Order]    |class Order {
                   |  public int Id { get; set; }
        Order.Total|  public int Total { get { return 1; } }
        Order.Tax  |  public int Tax => 2;
        Order.Pay  |  /// <summary>Pays.</summary>
                   |#if NET
                   |  [Fast]
                   |#endif
                   |  public void Pay() {}
        -          |}
    """,
    "a.rb": """
        -                      |module Shop
        [Shop.Cart]            |  class Cart
        Shop.Cart.build        |    # Builds.
                               |    def self.build
                               |    end
        Shop.Cart.test("adds") |    test "adds" do
                               |    end
        -                      |    private
        Shop.Cart.empty?       |    def empty? = true
        -                      |  end
        -                      |end
    """,
    "a.php": """
        []              |<?php
        [Cart]          |class Cart {
        Cart.add        |    #[Route('/add')]
                        |    public function add() {}
        -               |}
        Route::get('/x')|Route::get('/x', function () {
                        |});
    """,
}
# The start of a file, a function with room for a name and statements, and the end of the file.
TEMPLATES = {
    "a.py": ("class A:\n    x = 1\n", "    # Why.\n    def {}(self):\n        go()\n{}", ""),
    "a.js": ("const a = {\n", "  // Why.\n  {}() {{\n{}  }},\n", "};\n"),
    "a.ts": ("describe('a', () => {\n  let x;\n", "  it('{}', () => {{\n{}  }});\n", "});\n"),
    "a.go": ("package a\n", "// Why.\nfunc {}() {{\n{}}}\n", ""),
    "a.rs": ("impl A {\n", "    #[inline]\n    fn {}() {{\n{}    }}\n", "}\n"),
    "A.java": ("class A {\n  int x;\n", "  @Test\n  void {}() {{\n{}  }}\n", "}\n"),
    "a.c": ("#if A\nint x;\n", "/* Why. */\nvoid {}(void) {{\n{}}}\n", "#endif\n"),
    "a.cc": ("namespace a {\nint x;\n", "void A::{}() {{\n{}}}\n", "}\n"),
    "A.cs": ("class A\n{\n  int x;\n", "  void {}()\n  {{\n{}  }}\n", "}\n"),
    "a.rb": ("class A\n  X = 1\n", "  def {}\n{}  end\n", "end\n"),
    "a.php": ("<?php\nclass A {\n", "  function {}() {{\n{}  }}\n", "}\n"),
}


def read_sample(file_name):
    spans, lines = [], []
    for number, row in enumerate(SAMPLES[file_name].strip("\n ").split("\n"), 1):
        mark, _, line = row.partition("|")
        mark = mark.strip()
        lines.append(line)
        if mark.startswith("["):
            spans.append(Span(number, number, mark[1:-1] or None, False))
        elif mark and mark != "-":
            spans.append(Span(number, number, mark, True))
        elif line and not mark:
            spans[-1] = spans[-1]._replace(last=number)
    return "\n".join(lines) + "\n", spans


def items(file_name, text):
    lines = text.split("\n")
    return {(span.name, "\n".join(lines[span.first - 1 : span.last])) for span in find_spans(file_name, text)}


def write_file(file_name, sizes):
    start, function, end = TEMPLATES[file_name]
    return start + "\n".join(function.format(name, "        go();\n" * size) for name, size in sizes) + end


@pytest.mark.parametrize("line_break", ["\n", "\r\n"])
@pytest.mark.parametrize("file_name", SAMPLES)
def test_a_file_is_split_into_named_functions_and_the_rest(file_name, line_break):
    text, expected = read_sample(file_name)
    assert find_spans(file_name, text.replace("\n", line_break)) == expected


@pytest.mark.parametrize(("handlers", "is_opened"), [(3, False), (100, True)])
def test_only_a_long_wrapper_is_opened(handlers, is_opened):
    body = "".join(f'  socket.on("e{number}", () => {{\n    go();\n  }});\n' for number in range(handlers))
    names = [span.name for span in find_spans("a.js", f"function listen() {{\n{body}}}\n") if span.is_function]
    assert names[0] == ('listen.socket.on("e0")' if is_opened else "listen")


def test_a_long_function_with_one_small_closure_stays_whole():
    text = "def main():\n    def key(): pass\n" + "    go()\n" * 600
    assert find_spans("a.py", text) == [Span(1, 602, "main", True)]


def test_functions_that_share_a_line_are_one_span():
    assert find_spans("a.js", "function a() {\n} function b() {\n}\n") == [Span(1, 3, "a", True)]


def test_only_a_line_feed_ends_a_line():
    assert find_spans("a.py", '\ufeffx = "\u2028\x85\ud800\0"\n\x0c\ndef f(): pass')[-1] == Span(3, 3, "f", True)


@pytest.mark.parametrize(
    ("file_name", "text"),
    [
        ("a.kt", "fun main() {}\n"),
        ("a.go", "Dear all,\nthis ) is not ] code.\n"),
        ("a.js", "function a(){}" * 1000),
        ("a.c", "int x;\n" * 300_000),
        ("a.py", "".join(" " * depth + "if x:\n" for depth in range(700)) + " " * 700 + 'f"{x}"\n'),
        ("a.rb", "x = [" + "<<ABCDEFG," * 400 + "]\n" + "ABCDEFG\n" * 400),
    ],
    ids=["other language", "not code", "minified", "huge", "deep indentation", "many heredocs"],
)
def test_a_file_falls_back_to_chunks(file_name, text):
    assert find_spans(file_name, text) is None


def test_deep_nesting_does_not_exhaust_the_stack():
    assert find_spans("a.js", "f(function () {\n" * 5000 + "})\n" * 5000)


@pytest.mark.parametrize("reads", range(1, 12))
def test_a_parse_can_run_out_of_time_anywhere(monkeypatch, reads):
    clock = itertools.chain([0] * reads, itertools.repeat(60))
    monkeypatch.setattr(parsing.time, "thread_time", lambda: next(clock))
    assert find_spans("a.ts", "// 日本語日本語\n" * 2000) is None


def test_grammars_are_imported_when_first_needed():
    code = (
        "import sys; from jev_plugin.sources.readers.functions import find_spans; find_spans('a.go', '');"
        "print(*{name.partition('.')[0] for name in sys.modules if name.startswith('tree_sitter_')})"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).split() == ["tree_sitter_go"]


def test_threads_get_the_same_spans():
    def is_right(file_name):
        text, expected = read_sample(file_name)
        return find_spans(file_name, text) == expected

    with ThreadPoolExecutor(4) as pool:
        assert all(pool.map(is_right, list(SAMPLES) * 20))


@pytest.mark.parametrize("file_name", SAMPLES)
@given(seed=st.integers(), noise=st.lists(st.text(max_size=8), max_size=3))
def test_spans_of_damaged_code_are_ordered_and_miss_no_statement(file_name, seed, noise):
    chance = random.Random(seed)
    lines = [line for line in read_sample(file_name)[0].split("\n") if chance.random() < 0.9]
    for line in [*noise, "needle();"]:
        lines.insert(chance.randint(0, len(lines)), line)
    text = "\n".join(lines)
    spans = find_spans(file_name, text)
    if spans is None:
        return
    numbers = [number for span in spans for number in range(span.first, span.last + 1)]
    assert numbers == sorted(set(numbers))
    assert all(1 <= span.first <= span.last <= text.count("\n") + 1 for span in spans)
    assert text.split("\n").index("needle();") + 1 in numbers


@pytest.mark.parametrize("file_name", TEMPLATES)
@given(sizes=st.lists(st.integers(0, 5), min_size=1, max_size=5), data=st.data())
def test_editing_or_adding_a_function_changes_no_other_span(file_name, sizes, data):
    functions = [(f"f{number}", size) for number, size in enumerate(sizes)]
    before = items(file_name, write_file(file_name, functions))
    at = data.draw(st.integers(0, len(sizes) - 1))

    edited = items(file_name, write_file(file_name, [*functions[:at], (f"f{at}", 250), *functions[at + 1 :]]))
    assert len(edited - before) == 1
    assert len(before - edited) == 1

    functions.insert(data.draw(st.integers(0, len(sizes))), ("added", 1))
    extended = items(file_name, write_file(file_name, functions))
    assert before < extended
    assert len(extended - before) == 1


@pytest.mark.parametrize(
    ("skipped", "rest"),
    [
        ("#!/usr/bin/env python\n# Copyright A\n\nimport os, sys\nfrom a import (\n  b,\n)\n\n", "LIMIT = 3\n"),
        ('// Copyright A\n\npackage a\n\nimport (\n\t"io"\n\n\tx "a/b"\n)\n\n', "type A struct{}"),
        ("", "// Package web serves the pages of the shop, and keeps a cache of them.\npackage web\n"),
        ("'use strict';\nimport {\n  a,\n} from 'a';\nconst { b } = require('b');\n", "start();"),
        ("use std::{\n    io,\n};\n// ------\n\n", "struct A;"),
        ("/*\n * Licensed under MIT\n */\n#ifndef A_H\n#define A_H\n#include <a.h>\n", "int a;"),
        ("<?php\r\n\r\nnamespace A\\B;\r\nuse A\\C;\r\n", "class D {}"),
        ("\ufeffusing System;\n", "class A {}"),
        ("/**\n * " + "Sends. " * 20 + "\n */\n@Override\n", "public void send() {}"),
        ("  # " + "Sends. " * 20 + "\n", "  def send\n  end"),
        ("@pytest.mark.parametrize(\n" + "    (1, 2),\n" * 9 + ")\n", "def test_sum(pair): ..."),
        ("", "// Sends it.\nfunc send() {}"),
        ("/**\n", " * Sends it.\n */\nvoid send() {}"),
    ],
)
def test_an_excerpt_starts_at_what_the_code_is(skipped, rest):
    assert telling_part(skipped + rest) == rest


@pytest.mark.parametrize(
    "text",
    [
        "",
        "import os\nimport sys\n",
        "import duties rose this year\nand so did prices",
        "use the side door;\nthe front is shut",
        "# Copyright and you\n\nA guide.",
        "# " + "A long heading " * 9 + "\nSome prose (and more).",
        "---\n# " + "settings " * 9 + "\npackage: a\n",
        "[INFO] started [main]\n" * 9 + "failed (twice)",
    ],
)
def test_other_text_is_left_alone(text):
    assert telling_part(text) == text


@given(st.lists(st.sampled_from(["import a", "/*", "*/", "// b", "#", "", "@c(", ")", "def f():", "é"])))
def test_an_excerpt_is_the_rest_of_the_text_from_a_line(lines):
    text = "\n".join(lines)
    excerpt = telling_part(text)
    assert f"\n{text}".endswith(f"\n{excerpt}")
    assert bool(excerpt.strip()) == bool(text.strip())
