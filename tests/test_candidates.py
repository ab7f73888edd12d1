import itertools
import os
import random
import string
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import given
from hypothesis import strategies as st

from jev_plugin.errors import JevError
from jev_plugin.model.search_terms import search_terms
from jev_plugin.store.candidates import CandidateIndex

ANY_TEXT = st.text(st.characters(exclude_categories=()))  # lone surrogates too
HAN = [chr(code) for code in range(0x4E00, 0x4E00 + 300)]
THAI = [chr(code) for code in range(0x0E01, 0x0E2F)]


def nearest(texts, query, count=5, **options):
    with CandidateIndex() as index:
        index.add(enumerate(texts))
        return index.nearest(query, count, **options)


def recall(texts, queries):
    """The share of queries that have the text of the same number among five candidates."""
    with CandidateIndex() as index:
        index.add(enumerate(texts))
        return sum(number in index.nearest(query, 5) for number, query in enumerate(queries)) / len(queries)


def test_the_best_match_comes_first_and_unrelated_texts_are_left_out():
    texts = ["Sony turntable", "Bosch drill", "Sony turntable PSLX350H"]
    assert nearest(texts, "PS-LX350H turntable by Sony") == [2, 0]


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("KX-TS108W", "KXTS108W"),
        ("KX-TS108W", "kx ts108w"),
        ("KX-TS108W", "ＫＸ－ＴＳ１０８Ｗ"),
        ("Société Générale", "SOCIETE GENERALE"),
        ("Straße", "STRASSE"),
        ("Ørsted", "Orsted"),
        ("Łódź", "Lodz"),
        ("İSTANBUL", "ıstanbul"),
        ("Core™", "core"),
        ("H.P.", "hp"),
        ("3M", "3-m"),
        ("ﾊﾟﾅｿﾆｯｸ", "パナソニック"),
        ("삼성 전자", "삼성전자"),
        ("ЁЛКА", "елка"),
        ("مُحَمَّد", "محمد"),
    ],
)
def test_two_spellings_find_each_other(one, other):
    assert nearest(["KX-TS105B", "zzz", one], other, 1) == [2]
    assert nearest(["KX-TS105B", "zzz", other], one, 1) == [2]


@pytest.mark.parametrize(
    ("query", "partner", "rival"),
    [
        ("小米无线蓝牙耳机", "蓝牙耳机小米正品", "小米电饭煲"),
        ("ソニーのワイヤレスイヤホン", "ワイヤレスイヤホン黒ソニー", "ソニーの液晶テレビ"),
        ("삼성무선청소기", "무선 청소기 삼성 정품", "삼성 냉장고"),
        ("หูฟังไร้สายสีดำ", "ขายหูฟังไร้สาย", "รองเท้าสีดำ"),
        ("беспроводные наушники", "Наушник беспроводной", "Беспроводная мышь"),
        ("سماعات لاسلكية", "السماعات اللاسلكية", "فأرة لاسلكية"),
        ("हिंदी किताब", "हिंदी की किताबें", "हिंदी फ़िल्म"),
    ],
)
def test_other_scripts_are_matched(query, partner, rival):
    assert nearest([rival, partner], query, 1) == [1]


def test_vowel_signs_do_not_split_a_word():
    assert "किताब" in search_terms("हिंदी किताब")


@pytest.mark.parametrize("name", ["HP", "X", "7", "Nokia", "米"])
def test_a_short_name_is_found(name):
    assert nearest(["LG Corp", f"{name} Corp"], name) == [1]


@pytest.mark.parametrize("query", ['"drill', "drill*", "NOT drill", "a:drill", "drill'); --", "drill\0", '["drill"]'])
def test_a_query_has_no_syntax(query):
    assert nearest(["saw", "drill"], query) == [1]


@pytest.mark.parametrize("empty", ["", " \n ", "-?!"])
def test_a_text_without_words_matches_nothing(empty):
    assert nearest([empty, "drill"], empty) == []
    assert nearest([empty, "drill"], "drill") == [1]


def test_an_empty_index_finds_nothing():
    assert nearest([], "drill") == []


def test_ties_go_to_the_lower_number_whatever_the_order_of_adding():
    with CandidateIndex() as index:
        index.add((number, "cordless drill") for number in range(6_000, 3_000, -1))
        index.add((number, "cordless drill") for number in range(3_000))
        assert index.nearest("cordless drill", 3) == [0, 1, 2]
        assert index.nearest("cordless drill", 3, but=1) == [0, 2, 3]
        assert index.nearest("cordless drill", 1_000) == list(range(1_000))


def test_a_long_text_is_found_by_either_end():
    log = "retrying the connection\n" * 2_000
    texts = [log, f"Crash in parser\n{log}", f"{log}\nSegfault on exit"]
    assert nearest(texts, "parser crash") == [1]
    assert nearest(texts, "segfault") == [2]


def test_a_long_text_has_few_terms():
    text = "".join(random.Random(0).choices([*HAN, *string.ascii_letters, " "], k=50_000))
    assert len(search_terms(text)) < 700


def test_another_thread_can_use_the_index():
    with CandidateIndex() as index, ThreadPoolExecutor(1) as worker:
        worker.submit(index.add, [(7, "drill")]).result()
        assert worker.submit(index.nearest, "drill", 5).result() == [7]


def test_results_do_not_depend_on_the_hash_seed():
    script = """
import itertools
from jev_plugin.store.candidates import CandidateIndex
texts = [" ".join(words) for words in itertools.permutations("red blue wool silk hat coat xl".split(), 4)]
with CandidateIndex() as index:
    index.add(enumerate(texts))
    print([index.nearest(text, 5) for text in texts[::20]])
"""
    first, second = (
        subprocess.check_output([sys.executable, "-c", script], env=os.environ | {"PYTHONHASHSEED": seed})
        for seed in "12"
    )
    assert first == second


def test_a_full_disk_is_a_storage_error_that_names_the_fix():
    with CandidateIndex() as index:
        index._connection.execute("PRAGMA max_page_count = 4")
        with pytest.raises(JevError, match="Free some disk space") as raised:
            index.add((number, f"drill {number}") for number in range(1_000))
    assert raised.value.kind == "storage"


@given(st.lists(ANY_TEXT, max_size=8), ANY_TEXT, st.integers(0, 10), st.integers(0, 8))
def test_any_texts_give_distinct_known_numbers(texts, query, count, but):
    found = nearest([*texts, query], query, count, but=but)
    assert len(found) <= count
    assert len(set(found)) == len(found)
    assert set(found) <= set(range(len(texts) + 1)) - {but}


@given(st.lists(st.text("abc1 -東京", max_size=12), max_size=8), st.text("abc1 -東京", max_size=12))
def test_exactly_the_texts_that_share_a_term_are_found(texts, query):
    sharing = [number for number, text in enumerate(texts) if set(search_terms(text)) & set(search_terms(query))]
    assert sorted(nearest(texts, query, 8)) == sharing


@pytest.mark.parametrize(
    ("letters", "word_lengths", "space"),
    [(string.ascii_lowercase, (4, 9), " "), (HAN, (2, 3), ""), (THAI, (3, 6), "")],
    ids=["English", "Chinese", "Thai"],
)
def test_reworded_titles_are_found(letters, word_lengths, space):
    rng = random.Random(0)
    vocabulary = ["".join(rng.choices(letters, k=rng.randint(*word_lengths))) for _ in range(400)]
    titles, queries = [], []
    for _ in range(2_000):
        words = rng.sample(vocabulary, 6)
        series, model = rng.choice(["KX", "DSC", "WH"]), rng.randrange(100, 130)
        titles.append(space.join([*words, f"{series}-{model}"]))
        # Two words are lost, one is misspelt and one is new; the order and the model's punctuation change.
        misspelt, *kept = rng.sample(words, 4)
        reworded = [misspelt[:-1] + rng.choice(letters), *kept, rng.choice(vocabulary), f"{series.lower()}{model}"]
        queries.append(space.join(rng.sample(reworded, len(reworded))))
    assert recall(titles, queries[:300]) >= 0.94


def test_titles_whose_every_word_is_common_are_found_in_any_word_order():
    facets = [
        "acme zenith orion vertex nimbus summit harbor falcon",
        "shirt jacket trousers socks scarf gloves belt coat",
        "red blue green black white grey navy pink",
        "cotton wool linen silk denim leather fleece nylon",
    ]
    titles = list(itertools.product(*map(str.split, facets)))
    rng = random.Random(0)
    rng.shuffle(titles)
    queries = [" ".join(rng.sample(words, 4)) for words in titles[:200]]
    assert recall(map(" ".join, titles), queries) >= 0.94
