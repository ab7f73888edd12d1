"""Which texts share a group key."""

import time

import pytest
from hypothesis import given
from hypothesis import strategies as st

from jev_plugin.model.log_groups import group_key

STATUS_FORMS = [
    '10.0.0.1 - - [10/Oct/2024:13:55:36 +0000] "GET /x HTTP/1.1" {} 512',
    "status={}",
    '{{"status":{},"ms":12}}',
    '{{"log":"{{\\"statusCode\\":{}}}"}}',
    '{{"s":{}}}',
    '["GET","/x",{}]',
    "GET /x {}",
    "GET /x {} 12ms",
    "GET /x {} bytes=12",
    "GET /users {} 3.2 ms",
    "GET /users/12 {}",
    "GET /order {}",
    "GET /x \x1b[32m{}\x1b[0m 3 ms",
    "upstream -> {}",
    "HTTP/1.1 {}",
    "HTTP{}",
    "TCP_MISS/{}",
    "<Response [{}]>",
    "request {}",
    "gave up after 3 attempts: {}",
    "GET /id {}",
    "got many {} responses",
    "[GIN] 2024/01/02 - 10:00:00 | {} | 1.2ms | 10.0.0.1 | GET /x",
    "2024-01-02 10:00:00,{},GET",
    "2024-01-02 10:00:00 {} INFO",
    "2024-01-02 10:00:00 10.0.0.1 GET /x - 443 - {} 0 0 15",
]


@pytest.mark.parametrize("form", STATUS_FORMS)
def test_each_http_status_has_its_own_key(form):
    statuses = [200, 201, 301, 404, 429, 499, 500, 503]
    assert len({group_key(form.format(status)) for status in statuses}) == len(statuses)


@pytest.mark.parametrize(
    ("form", "one", "other"),
    [
        ("exit {}", "1", "2"),
        ("exited with code {}", "137", "143"),
        ("exited with {}", "3221225477", "3221225725"),
        ("exit code -{}", "1073741819", "1073741571"),
        ("process 4242 exited ({})", "1", "137"),
        ("rc={}", "0", "1"),
        ("[Errno {}]", "111", "110"),
        ("WSAGetLastError={}", "10060", "10061"),
        ("ORA-{}", "00942", "01017"),
        ("CVE-2021-{}", "44228", "45046"),
        ("E{} on write", "11000", "11001"),
        ("error TS{}", "2345", "2322"),
        ("SQLSTATE[{}]", "08006", "23505"),
        ("SQLSTATE {}", "42P01", "42P07"),
        ("ERROR {} (28000)", "1045", "1044"),
        ("Msg {}, Level 14", "18456", "18452"),
        ("OperationalError: ({},)", "2003", "2006"),
        ("stopped with {}", "0x80070005", "0x80070002"),
        ("HRESULT: {}", "80070005", "80004005"),
        ("killed by signal {}", "9", "15"),
        ("EventID={}", "4624", "4625"),
        ('{{"level":{},"time":1700000000000}}', "30", "50"),
        ('{{"rating":{}}}', "1", "5"),
        ('{{"text":"\\u{}"}}', "5931", "6210"),
        ("{} failed", "0", "3"),
        ("Failures: {}", "0", "3"),
        ("sent {} bytes", "0", "512"),
        ("free {}MB", "0", "512"),
        ("uid={}", "0", "1000"),
        ("connect to 10.0.0.1:{} refused", "5432", "6379"),
        ("upgraded to {}", "1.2.3", "1.2.4"),
        ("TLSv{}", "1.0", "1.3"),
        ("FAILED test_case_{}", "1", "2"),
        ("2024-01-02 10:00:00 {} done", "INFO", "WARN"),
        ("key [{} 1]", "password", "token"),
        ("connect to db:{}", "5432", "3306"),
        ("connect to db-1:{}", "22", "80"),
        ("connect to worker:{}", "8080", "9090"),
        ("connect to localhost:{}", "50051", "50052"),
        ("db:{} failed", "5432", "3306"),
        ("Listening on :{}", "8080", "9090"),
        ("Listening on {}", "8080", "9090"),
        ("Listening on port {}", "50051", "50052"),
        ("opened {}/tcp", "8080", "9090"),
        ("Version={}", "4.0.0.0", "2.0.0.0"),
        ("version {}", "10.12.4.1", "10.12.4.2"),
        ("api-version={}", "2023-05-15", "2024-02-01"),
        ("Chrome/{}", "120.0.1.5", "119.0.1.5"),
        ("Newtonsoft.Json {}", "13.0.0.0", "12.0.0.0"),
        ("Package~amd64~~{}", "6.1.1.2", "6.1.1.3"),
        ("Ubuntu {}", "22.04", "18.04"),
        ("Python {} failed", "3.9", "3.12"),
        ("node {}", "18.4", "20.1"),
        ("SQL Server {}", "2019", "2022"),
        ("build {}", "19045.3803", "22621.2861"),
        ("Windows event {}", "4624", "4625"),
        ("event {} failed", "4624", "4625"),
        ("Event ID {}", "4624", "4625"),
        ("SQLSTATE[HY000] [{}]", "2002", "1045"),
        ("SQLSTATE[HY000] [{}]: refused", "2002", "1045"),
        ("Integrity constraint violation: {}", "1062", "1452"),
        ("{} (HY000): refused", "2002", "1045"),
        ("139238 ORA-{} db error 1077810262 1 failed", "00942", "01017"),
        ("error {}", "1073807364", "1073741845"),
        ("4242 app exit status {} 3 times", "1073807364", "1073741845"),
        ("139238 switch error 1077810262 {} expired", "1", "2"),
    ],
)
def test_codes_and_meanings_stay_apart(form, one, other):
    assert group_key(form.format(one)) != group_key(form.format(other))


@pytest.mark.parametrize(
    ("form", "one", "other"),
    [
        ("{} up", "2024-01-02T10:00:00.123Z", "2025-11-12T23:59:01.9Z"),
        ("{} up", "2024-01-02 10:00:00,200", "2024-01-02 10:00:01,500"),
        ("{} up", "Jun  9 02:04:59", "Jul 15 12:00:00"),
        ("[{}] up", "Sun Dec 04 04:47:44 2005", "Mon Jan 05 14:00:00 2006"),
        ("[{} +0000]", "10/Oct/2024:13:55:36", "01/Nov/2024:00:00:00"),
        ("req {}", "3ea4052c-895d-4b64-9e2d-04d64c4d94ab", "b9000564-fe1a-409b-b8cc-1e88b294cd1d"),
        ("built {}", "a489c86", "9f4ef63"),
        ("request_id={}", "01HQ3V8Z9K", "8fKx92LmQ"),
        ("sshd[{}]: up", "500", "20885"),
        ("served blk_{}", "-8426741581316629266", "7888946331804732825"),
        ("order {} paid", "17", "98231"),
        ("user_id={}", "200", "7"),
        ("GET /orders/{} 200", "17", "98231"),
        ("from {}", "10.0.0.1:51234", "192.168.10.20:60001"),
        ("from {}", "00:0d:60:e9:1d:dc", "ff:f2:9f:16:e2:23"),
        ("from {}", "2001:db8::8a2e:370:7334", "fe80::1ff:fe23:4567:890a"),
        ("<Job at {}>", "0x7f3a2c1b9d30", "0x7f11aa00be10"),
        ("took {}", "12ms", "1m30.5s"),
        ("error after {} ms", "12", "500"),
        ("disk {}% full", "91", "97.5"),
        ("{} failed", "1", "3"),
        ('"GET /x HTTP/1.1" 200 {}', "404", "18234"),
        ('{{"status":500,"duration_ms":{}}}', "200", "3.5"),
        ("login with [password {}]", "1", "200"),
        ("{} 1 Linkerror event interval expired", "139238 switch error 1077810262", "32304 switch error 1076399082"),
        ("{} 1 Linkerror event interval expired", "139238 switch error 1077810262", "404 switch error 1076399082"),
        ("139238 Interconnect-{} switch_module error 1077810262 1 Linkerror event interval expired", "1N02", "0T01"),
        ("generating core.{}", "2522", "17"),
        ("Found child {} in slot 8", "32726", "6725"),
        ("Running task {}", "1.0", "12.0"),
        ("54740 node-238 node status {} 1 configured out", "1076837827", "1100784210"),
        ("03-17 16:16:07.071 {} D ActivityManager: up", "1702 8671", "23650 23689"),
        ("sshd(pam_unix)[{}]: up", "1234", "20885"),
        ("error: {} unreachable", "10.0.0.1", "10.0.0.2"),
        ("time: {}", "0.25", "1.5"),
        ("ERROR order {}\nTraceback (most recent call last):\n  File 'a.py', line 3", "17", "18"),
    ],
)
def test_times_ids_and_measurements_do_not_matter(form, one, other):
    assert group_key(form.format(one)) == group_key(form.format(other))


ADDRESSES_UNLIKE_VERSIONS = st.ip_addresses(v=4).filter(lambda address: address.packed[0] > 9 and address.packed[3] > 0)


@given(st.datetimes(), st.uuids(), ADDRESSES_UNLIKE_VERSIONS, st.integers(1, 10**9), st.sampled_from([200, 404, 500]))
def test_only_the_status_decides_the_key_of_a_request(moment, request, address, number, status):
    key = group_key(f"{moment.isoformat()} pid={number} {request} {address} GET /x {status} {number}ms")
    usual = "2024-01-02T10:00:00 pid=1 3ea4052c-895d-4b64-9e2d-04d64c4d94ab 10.0.0.1 GET /x {} 1ms"
    assert key == group_key(usual.format(status))
    assert key != group_key(usual.format(503))


@given(st.sampled_from(["exit {}", "rc={}", "errno {}", '"code":{}', "signal {}"]), st.integers(), st.integers())
def test_a_code_of_any_size_is_kept(form, one, other):
    assert (group_key(form.format(one)) == group_key(form.format(other))) == (one == other)


@given(st.text(st.characters(exclude_characters="0123456789\x1b-:")))
def test_words_are_never_changed(text):
    assert group_key(text) == text


@pytest.mark.parametrize(
    "piece", ["1", "a", "a1", "1.", "1:", "1-", "1ms", "A-", "Jan ", "111111_", "\x1b[1", " ", "1 "]
)
def test_a_long_repetitive_text_takes_little_time(piece):
    started = time.process_time()
    group_key(piece * 100_000 + "!")
    assert time.process_time() - started < 3
