"""The protocol, with tools made for the test and no transport."""

import json

import pytest
from twisted.internet.defer import Deferred
from twisted.internet.testing import StringTransport

from openlore.mcp.handler import Handler
from openlore.mcp.revisions import CAPABILITIES_KEY, HANDSHAKE_VERSIONS, VERSION_KEY
from openlore.mcp.stdio import LineProtocol
from openlore.mcp.tools import Tool, ToolError, ToolResult

META = {"_meta": {VERSION_KEY: "2026-07-28", CAPABILITIES_KEY: {}}}


@pytest.fixture
def waits():
    return []


@pytest.fixture
def handler(waits):
    async def echo(arguments):
        if arguments["text"] == "refuse":
            raise ToolError("refused")
        return ToolResult(arguments["text"], dict(arguments))

    async def wait(arguments):
        waits.append(Deferred())
        return ToolResult(await waits[-1])

    parameters = {"text": {"type": "string"}, "ns": {"type": "array", "items": {"type": "integer"}}}
    tools = [
        Tool(
            name="echo",
            title="Echo",
            description="",
            run=echo,
            parameters=parameters,
            required=("text",),
        ),
        Tool(name="wait", title="Wait", description="", run=wait),
    ]
    return Handler(name="test", tools=tools, instructions="Be brief.")


def request(method, id=1, **params):
    return {"jsonrpc": "2.0", "id": id, "method": method, "params": params}


def cancel(id):
    return {"jsonrpc": "2.0", "method": "notifications/cancelled", "params": {"requestId": id}}


def start(handler, message, **options):
    data = message if isinstance(message, bytes) else json.dumps(message).encode()
    replies = []
    Deferred.fromCoroutine(handler.handle(data, **options)).addBoth(replies.append)
    return replies


def ask(handler, message, **options):
    [reply] = start(handler, message, **options)
    return reply


@pytest.mark.parametrize("version", [*HANDSHAKE_VERSIONS, "1999-01-01"])
def test_initialize_agrees_or_offers_the_newest(handler, version):
    result = ask(handler, request("initialize", protocolVersion=version)).body["result"]
    assert result["protocolVersion"] == ("2025-11-25" if version == "1999-01-01" else version)
    assert (result["serverInfo"]["name"], result["instructions"]) == ("test", "Be brief.")


@pytest.mark.parametrize(
    ("message", "code", "status"),
    [
        (b"{", -32700, 400),
        (b"", -32700, 400),
        (b"\xff", -32700, 400),
        (b'{"id": NaN}', -32700, 400),
        pytest.param(b"[" * 100_000, -32700, 400, id="deep"),
        (b"[]", -32600, 400),
        (b"7", -32600, 400),
        ({"id": 1, "method": "ping"}, -32600, 400),
        (request("ping", id=None), -32600, 400),
        (request("ping", id=True), -32600, 400),
        (request(5), -32600, 400),
        (request("nothing"), -32601, 200),
        (request("nothing", **META), -32601, 404),
        (request("ping", **META), -32601, 404),
        (request("initialize"), -32602, 200),
        (request("server/discover"), -32602, 400),
        (request("tools/call", name="nothing"), -32602, 200),
        (request("tools/call", name="echo", arguments=[]), -32602, 200),
        (request("tools/list", _meta={VERSION_KEY: "2026-07-28"}), -32602, 400),
        (request("tools/list", _meta={VERSION_KEY: "2099", CAPABILITIES_KEY: {}}), -32022, 400),
    ],
)
def test_bad_messages_get_the_specified_error(handler, message, code, status):
    reply = ask(handler, message)
    assert (reply.body["error"]["code"], reply.status) == (code, status)


@pytest.mark.parametrize(
    ("change", "code"),
    [
        ({}, None),
        ({"mcp-name": "=?base64?ZWNobw==?="}, None),
        ({"mcp-name": "=?base64?!?="}, -32020),
        ({"mcp-name": "wait"}, -32020),
        ({"mcp-method": None}, -32020),
        ({"mcp-protocol-version": "2025-11-25"}, -32020),
    ],
)
def test_stateless_headers_must_match_the_body(handler, change, code):
    headers = {"mcp-protocol-version": "2026-07-28", "mcp-method": "tools/call", "mcp-name": "echo"}
    headers = {name: value for name, value in (headers | change).items() if value}
    call = request("tools/call", name="echo", arguments={"text": "x"}, **META)
    assert ask(handler, call, headers=headers).body.get("error", {}).get("code") == code


@pytest.mark.parametrize(
    ("arguments", "text"),
    [
        ({}, 'echo: the argument "text" is required'),
        ({"text": 1}, 'echo: the argument "text" must be of type string'),
        ({"text": "", "ns": [True]}, 'echo: the argument "ns": each item must be of type integer'),
        ({"text": "refuse"}, "refused"),
    ],
)
def test_bad_arguments_are_errors_that_the_model_reads(handler, arguments, text):
    result = ask(handler, request("tools/call", name="echo", arguments=arguments)).body["result"]
    assert result == {"content": [{"type": "text", "text": text}], "isError": True}


@pytest.mark.parametrize("given", [[2], ["2"], [2.0], "2", "[2]", '["2"]'])
def test_integers_and_lists_are_taken_as_clients_send_them(handler, given):
    call = request("tools/call", name="echo", arguments={"text": "[1]", "ns": given})
    found = ask(handler, call).body["result"]["structuredContent"]
    assert json.dumps(found) == '{"text": "[1]", "ns": [2]}'


@pytest.mark.parametrize("given", [[2.5], ["two"], ["2.5"], ["true"], "[2"])
def test_other_values_are_refused(handler, given):
    call = request("tools/call", name="echo", arguments={"text": "", "ns": given})
    assert ask(handler, call).body["result"]["isError"]


@pytest.mark.parametrize("meta", [{}, META])
@pytest.mark.parametrize("kind", ["resources", "prompts"])
def test_lists_that_are_not_offered_are_empty(handler, kind, meta):
    assert ask(handler, request(f"{kind}/list", **meta)).body["result"][kind] == []


@pytest.mark.parametrize(
    ("version", "has_id"), [(None, True), ("2025-06-18", True), ("2025-11-25", False)]
)
def test_an_unknown_id_is_null_until_the_revision_that_forbids_it(handler, version, has_id):
    headers = {"mcp-protocol-version": version} if version else {}
    for message in (b"{", b"7", b"[]"):
        assert ("id" in ask(handler, message, headers=headers).body) == has_id
        assert ("id" in ask(handler, message, version=version).body) == has_id


def test_batches_exist_only_in_early_revisions(handler):
    batch = [request("ping", id=1), cancel(9), request("ping", id="b")]
    assert [item["id"] for item in ask(handler, batch).body] == [1, "b"]
    assert ask(handler, batch, headers={"mcp-protocol-version": "2025-06-18"}).status == 400


def test_only_its_own_peer_cancels_a_request(handler):
    replies = start(handler, request("tools/call", name="wait"), peer="a")
    assert ask(handler, cancel(1), peer="b").status == 202
    assert replies == []
    ask(handler, cancel(1), peer="a")
    assert replies[0].cancelled


def test_stdio_answers_out_of_order_and_survives_bad_lines(handler, waits):
    transport = StringTransport()
    protocol = LineProtocol(handler, max_message=200)
    protocol.makeConnection(transport)
    lines = [
        json.dumps(request("tools/call", id="slow", name="wait")),
        json.dumps(request("tools/call", id="dropped", name="wait")),
        "x" * 500,
        "",
        json.dumps(cancel("dropped")),
        json.dumps(request("ping", id="last")),
    ]
    for byte in "\r\n".join(lines).encode():
        protocol.dataReceived(bytes([byte]))
    protocol.readConnectionLost()
    assert not transport.disconnecting
    waits[0].callback("done")
    replies = [json.loads(line) for line in transport.value().splitlines()]
    assert [reply["id"] for reply in replies] == [None, "last", "slow"]
    assert "200 bytes" in replies[0]["error"]["message"]
    assert transport.disconnecting
