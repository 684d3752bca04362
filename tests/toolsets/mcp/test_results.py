"""A server that answered is never unknown, and the model gets what can be read."""

import json
import logging
from base64 import b64encode

import pytest

from tests.support import documents
from tests.support.mcp.remote import ScriptedServer
from tests.toolsets.calling import call
from toolsets.contract import Image, Result, Unknown

BINARY = b64encode(bytes(range(256))).decode()
UNREADABLE = "The server answered, but the request or its answer could not be read. The call may have had effects."
# Each is an answer with ID for its id, and what the model gets of it.
ANSWERS = [
    ('"result":{"content":[],"structuredContent":[{"a":1},2]}', Result('[{"a": 1}, 2]')),
    ('"result":{"content":[],"structuredContent":[]}', Result("[]")),
    ('"result":{"structuredContent":"plain"}', Result('"plain"')),
    ('"result":{"content":"plain"}', Result("plain")),
    ('"result":{"content":{"type":"text","text":"one"},"isError":null}', Result("one")),
    ('"result":{"content":[{"type":"text","text":"a","annotations":7},{"type":"new"}]}', Result('a\n{"type": "new"}')),
    ('"result":{"content":[{"type":"text","text":{"a":1}}]}', Result('{"type": "text", "text": {"a": 1}}')),
    ('"result":{"toolResult":5}', Result('{"toolResult": 5}')),
    ('"result":"bare"', Result("bare")),
    ('"result":null', Result("")),
    ('"result":{"content":[{"type":"text","text":"cut \\ud83d"}]}', Result("cut \ufffd")),
    ('"result":{"content":[{"type":"text","text":"a\tb"}]}', Result("a\tb")),
    ('"error":"No stock"', Result("The server answered with an error: No stock", is_error=True)),
    ('"error":{"message":"No code"}', Result("The server answered with an error: No code", is_error=True)),
    ('"error":{"code":-32000,"message":"Busy"}', Result("The server answered with an error: Busy", is_error=True)),
    ('"error":{"code":-32700,"message":"What?"}', Result(UNREADABLE, is_error=True)),
    ('"result":{"content":[{"type":"text","text":"un"quoted"}]}', Result(UNREADABLE, is_error=True)),
    (f'"result":{{"structuredContent":{"[" * 5000}{"]" * 5000}}}', Result(UNREADABLE, is_error=True)),
]


def line_of(outcome):
    return f'{{"jsonrpc":"2.0","id":ID,{outcome}}}'


def blob(data, media_type, uri="file:///report"):
    return {"type": "resource", "resource": {"uri": uri, "mimeType": media_type, "blob": b64encode(data).decode()}}


@pytest.fixture
def reply(odd, admin):
    odd.register(admin, timeout_seconds=5, env={"API_KEY": "sk-12345678"})
    return lambda *content, **fields: call("odd__reply", result={"content": list(content), **fields})


def test_a_flawed_answer_over_stdio_is_read(odd, reply):
    assert [call("odd__raw", line=line_of(outcome)) for outcome, _ in ANSWERS] == [result for _, result in ANSWERS]
    assert call("odd__raw", line="Working... 50%" + line_of('"result":{"content":"late"}')) == Result("late")
    assert call("odd__raw", line='{"jsonrpc":"2.0","id":null,"error":{"code":-32600,"message":"Too big"}}').is_error
    assert len(odd.calls("start")) == 1


def test_a_log_line_that_quotes_an_answer_is_not_taken_for_one(odd, reply):
    lines = ["upstream said: " + line_of('"result":{"content":"wrong"}'), '{"id":ID,"result":"wrong"}']
    assert call("odd__raw", line="\n".join([*lines, line_of('"result":{"content":"right"}')])) == Result("right")


@pytest.mark.parametrize(
    ("content_type", "frame"), [("application/json", "{}"), ("text/event-stream", "event: message\r\ndata: {}\r\n\r\n")]
)
def test_a_flawed_answer_over_http_is_read(admin, content_type, frame):
    with ScriptedServer(is_modern=False) as server:
        server.register(admin)
        for outcome, result in ANSWERS:
            body = frame.format(line_of(outcome))
            server.replies.append(lambda number, body=body: (200, content_type, body.replace("ID", str(number))))
            assert call("remote__act") == result, outcome


def test_a_gateways_error_is_unknown_and_an_answer_with_another_id_is_not(admin):
    with ScriptedServer(is_modern=False) as server:
        server.register(admin)
        server.replies += [{"id": 999, "result": {"content": "mine"}}, lambda _: (504, "text/html", "Timed out")]
        assert [call("remote__act") for _ in range(2)] == [Result("mine"), Unknown("The server answered HTTP 504.")]


def test_a_blob_of_text_reaches_the_model_as_text(reply):
    text = "név;ár\nCafé;3\n"
    blobs = [
        blob(text.encode(), "text/csv"),
        blob(text.encode("utf-8-sig"), "application/vnd.ms-excel"),
        blob(text.encode("cp1252"), "text/csv"),
        blob(text.encode("utf-16"), "text/tab-separated-values"),
        blob(text.encode("cp850"), "Text/Plain; charset=cp850"),
        blob(text.encode(), "application/ld+json; charset=nonsense"),
        blob(text.encode(), None),
    ]
    assert [reply(each) for each in blobs] == [Result(text)] * len(blobs)
    assert reply(blob(b"key,sk-12345678", "text/csv")) == Result("key,[hidden]")
    assert reply(blobs[0], structuredContent={"content": [blobs[0]]}) == Result(text)


def test_a_document_in_a_blob_is_read_once_or_says_why_not(reply):
    report = blob(documents.pdf("Thirty days"), "application/pdf")
    assert reply(report, structuredContent={"content": [report]}) == Result("Thirty days")
    assert "file:///report has a password" in reply(blob(documents.locked_pdf(), None)).text


def test_binary_that_is_left_out_is_sent_nowhere(reply):
    pdf = blob(bytes(range(256)), "application/pdf")
    image, audio = ({"type": kind, "data": BINARY, "mimeType": f"{kind}/png"} for kind in ("image", "audio"))
    note = "[A binary resource, left out: file:///report]"
    assert reply(pdf, structuredContent={"content": [pdf]}) == Result(note)
    assert reply(blob(b"\0\1\2", "text/plain")) == Result(note)
    assert reply(blob(bytes(range(256)), "image/png")).images == (Image("image/png", BINARY),)

    structured = {"pages": 3, "file": BINARY, "link": f"data:application/pdf;base64,{BINARY}"}
    for block in (pdf, image, audio):
        text = reply(block, {"type": "text", "text": json.dumps(structured)}, structuredContent=structured).text
        assert BINARY[:20] not in text and text.count('"pages": 3') == 1
        assert BINARY[:20] not in reply(structuredContent={"files": [block], "count": 1}).text
    assert BINARY[:20] not in reply({"type": "resource_link", "name": "a", "uri": structured["link"]}).text


def test_thirty_thousand_stray_lines_are_one_warning_and_the_result_arrives(odd, reply, caplog):
    noise = "".join(f"debug line {number} with sk-12345678\n" for number in range(30_000))
    assert call("odd__raw", line=noise + line_of('"result":{"content":"done"}')) == Result("done")
    [warning] = [record.getMessage() for record in caplog.records if record.levelno >= logging.WARNING]
    assert "30000" in warning and "debug line 29999 with [hidden]" in warning
