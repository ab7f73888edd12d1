"""The server as a real process, on the wire, in both protocol eras."""

import json
import subprocess

import jsonschema
import mcp_types
import pytest
from mcp_types import methods

from jev_plugin.mcp.schemas import INSTRUCTIONS, TOOLS
from jev_plugin.simulator.validation import Refusal
from tests.support.mcp_client import HANDSHAKES, JEV, MODERN, ToolError
from tests.support.samples import MOOD, REFUND, STATE, TEAM, write_tickets
from tests.support.session import query, stored_bytes, wait_until

ASK = {"state": STATE, "questions": {"refund": REFUND, "team": TEAM, "mood": MOOD}}
both_eras = pytest.mark.parametrize("version", [MODERN, HANDSHAKES[0]])


class Sweep:
    """Holds every reply to the protocol's schema for its version, and every result to its tool's."""

    def __init__(self, server):
        self.server = server
        self.tools = {tool["name"]: tool for tool in self.result("tools/list")["tools"]}
        self.called = set()

    def result(self, method, **params):
        reply = self.server.request(method, params)
        assert "result" in reply, reply
        methods.validate_server_result(method, self.server.version, reply["result"])
        return reply["result"]

    def error(self, method, **params):
        return mcp_types.JSONRPCError.model_validate(self.server.request(method, params)).error.code

    def call(self, name, **arguments):
        jsonschema.validate(arguments, self.tools[name]["inputSchema"])
        result = self.result("tools/call", name=name, arguments=arguments, _meta={"progressToken": "p"})
        assert not result.get("isError"), result
        content = json.loads(result["content"][0]["text"])
        assert result.get("structuredContent", content) == content
        jsonschema.validate(content, next(tool for tool in TOOLS if tool["name"] == name)["outputSchema"])
        self.called.add(name)
        return content


@pytest.mark.parametrize("version", [MODERN, *HANDSHAKES])
def test_every_method_and_error_path_keeps_to_the_schemas(serve, examples, version):
    server = serve(version)
    methods.validate_server_result("server/discover" if version == MODERN else "initialize", version, server.greeting)
    assert server.greeting["instructions"] == INSTRUCTIONS
    sweep = Sweep(server)

    call_id = sweep.call("jev_ask", **ASK)["bridge"]["call_id"]
    sweep.call("jev_map", source="tickets.csv", set="triage", dry_run=True)
    run_id = sweep.call("jev_map", source="tickets.csv", set="triage", out="out.csv")["run_id"]
    for terms in ({}, {"filter": "failed"}, {"out": "again.jsonl"}):
        sweep.call("jev_results", run_id=run_id, **terms)
    sweep.call("jev_review", run_id=run_id, items=[{"ref": "tickets.csv:2", "verdict": "correct"}])
    for verdict in ("correct", None):
        sweep.call("jev_review", id=call_id, verdict=verdict)
    for terms in ({"dry_run": True}, {"tune": True, "precision": 0.8}):
        sweep.call("jev_eval", cases="tickets-labelled.csv", set="triage", **terms)
    for terms in ({}, {"id": call_id}, {"id": run_id}):
        sweep.call("jev_history", **terms)
    sweep.call("jev_usage", days=1)
    sweep.call("jev_models")
    assert sweep.called == set(sweep.tools)

    for name in sweep.tools:
        failure = sweep.result("tools/call", name=name, arguments={"nonsense": 1})
        assert (failure["isError"], json.loads(failure["content"][0]["text"])["error"]["kind"]) == (True, "validation")
    listed = [resource["uri"] for resource in sweep.result("resources/list")["resources"]]
    for uri in (*listed, f"jev://history/{call_id}", "jev://guide/patterns"):
        assert sweep.result("resources/read", uri=uri)["contents"][0]["text"]
    template = sweep.result("resources/templates/list")["resourceTemplates"][0]["uriTemplate"]
    typed = {"ref": {"type": "ref/resource", "uri": template}, "argument": {"name": "id", "value": "run-"}}
    assert sweep.result("completion/complete", **typed)["completion"]["values"] == [run_id]
    for prompt in sweep.result("prompts/list")["prompts"]:
        name = prompt["arguments"][0]["name"]
        text = sweep.result("prompts/get", name=prompt["name"], arguments={name: "30"})["messages"][0]["content"][
            "text"
        ]
        assert f"{name}=30" in text

    assert sweep.error("tools/call", name="jev_nothing") == -32602
    assert sweep.error("tools/call") == -32602
    assert sweep.error("prompts/get", name="nothing") == -32602
    assert sweep.error("resources/read", uri="jev://guide/../../README") == -32602
    assert sweep.error("no/such/method") == -32601
    assert server.notifications
    for notification in server.notifications:
        methods.parse_server_notification(notification["method"], version, notification["params"])


@both_eras
def test_a_subscriber_hears_of_a_new_call(serve, version):
    server = serve(version)
    if version == MODERN:
        server.start("subscriptions/listen", {"notifications": {"resourceSubscriptions": ["jev://usage"]}})
        server.notification("notifications/subscriptions/acknowledged")
        assert server.request("tools/list")["result"]["ttlMs"] > 0
    else:
        assert server.greeting["capabilities"]["resources"]["subscribe"]
        server.request("resources/subscribe", {"uri": "jev://usage"})
    result = server.request("tools/call", {"name": "jev_ask", "arguments": ASK})["result"]
    assert result["content"][1]["uri"] == f"jev://history/{result['structuredContent']['bridge']['call_id']}"
    assert server.notification("notifications/resources/updated")["params"]["uri"] == "jev://usage"


def test_under_the_plugin_the_prompts_are_left_to_the_slash_commands(serve):
    assert "prompts" not in serve(JEV_PLUGIN="1").greeting["capabilities"]


@both_eras
def test_progress_is_reported_at_the_start_and_on_each_retry(serve, api, version):
    api.faults.queued.extend([Refusal(503, {})] * 2)
    server = serve(version)
    server.request("tools/call", {"name": "jev_ask", "arguments": ASK, "_meta": {"progressToken": 7}})
    assert [(each["params"]["progress"], each["params"]["message"][:7]) for each in server.notifications] == [
        (0, "Asking "),
        (1, "Retry 1"),
        (2, "Retry 2"),
    ]


@both_eras
@pytest.mark.parametrize("fault", ["stall", Refusal(503, {}, {"retry-after": "40"})])
def test_cancelling_aborts_the_request_and_the_back_off(serve, api, version, fault):
    api.faults.queued.append(fault)
    server = serve(version, TYPESAFE_TIMEOUT_MS="50000")
    number = server.start_call("jev_ask", **ASK)
    wait_until(lambda: api.totals.requests)
    server.notify("notifications/cancelled", {"requestId": number})
    wait_until(lambda: server.call("jev_history", filter="errors")["total"], seconds=10)
    server.close()
    assert (server.process.returncode, api.totals.requests) == (0, 1)


def test_when_stdin_closes_the_asks_in_flight_are_answered_first(serve, api):
    api.latency_s = 0.4
    server = serve()
    number = server.start_call("jev_ask", **ASK)
    server.process.stdin.close()
    assert server.result_of(number)["answers"]
    assert (server.process.stdout.read(), server.process.wait(10)) == (b"", 0)


def test_stdin_may_be_a_file(project):
    terms = {"protocolVersion": HANDSHAKES[0], "capabilities": {}, "clientInfo": {"name": "c", "version": "1"}}
    (project / "in").write_text(json.dumps({"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": terms}))
    with (project / "in").open("rb") as file:
        assert json.loads(subprocess.check_output([JEV, "serve"], stdin=file))["result"]["serverInfo"]["name"] == "jev"


def test_arguments_sent_as_text_are_repaired_and_a_misspelt_one_is_refused(serve):
    server = serve()
    run = server.call("jev_map", items='["a", "b", "c"]', questions=json.dumps({"q": REFUND}), limit="2", cache="false")
    assert run["counts"]["judged"] == 2
    with pytest.raises(ToolError, match="Did you mean 'cache'"):
        server.call("jev_ask", **ASK, cach=False)


def test_an_ask_does_not_wait_for_a_running_map(serve, api, project):
    write_tickets(project / "t.csv", 150)
    server = serve(JEV_REQUESTS_PER_S="20")
    mapping = server.start_call("jev_map", source="t.csv", questions={"q": REFUND})
    wait_until(lambda: api.totals.requests > 25)
    before = api.totals.requests
    assert server.call("jev_ask", **ASK)["answers"]
    assert api.totals.requests - before < 20, "the ask queued behind the map's requests"
    server.notify("notifications/cancelled", {"requestId": mapping})


def test_the_key_is_in_no_result_log_or_stored_byte(serve, api, home):
    api.key = key = "k3y-that-must-never-show-0451"
    server = serve(JEV_PLUGIN_API_KEY=key, JEV_TELEMETRY="1")
    api.faults.queued.append(Refusal(401, {"error": f"Bad key {key}"}))
    requests = [("tools/call", {"name": "jev_ask", "arguments": ASK | {"state": f"my key is {key}"}})] * 2
    requests += [("resources/read", {"uri": uri}) for uri in ("jev://doctor", "jev://history")]
    replies = json.dumps([server.request(*request) for request in requests])
    server.close()
    assert "call_id" in replies
    assert key[:8].encode() not in (replies + server.stderr).encode() + stored_bytes(home)


def test_eight_processes_start_at_once_in_an_empty_home_and_the_ledger_equals_the_bill(api, home):
    asks = [
        subprocess.Popen([JEV, "ask", "--state", f"text {n}", "--noul", "Is it?"], stdout=subprocess.PIPE)
        for n in range(8)
    ]
    assert [b"Warning" in each.communicate()[0] or each.returncode for each in asks] == [0] * 8
    assert query(home / "jev.db", "SELECT count(*), sum(input_tokens) FROM ledger") == [(8, api.totals.input_tokens)]
