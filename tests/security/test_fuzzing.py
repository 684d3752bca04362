"""Seeded fuzzing of what reads a model's stream, and of what splits a template."""

import json
from contextlib import suppress
from dataclasses import asdict
from itertools import pairwise

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from agents.providers.adapters.chat_completions.assembler import ChatAssembler
from agents.providers.adapters.common.posting import EventReader
from agents.providers.adapters.common.request import Request
from agents.providers.events import ModelError
from primer_site.core.formats.cel import CelError
from primer_site.core.formats.interpolation import Expression, fill, split

STOP = {"choices": [{"finish_reason": "stop"}]}
texts = st.text(st.sampled_from('a {}"\\\n\0é😀\ud83d'), max_size=6)
junk = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | texts,
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(texts, inner, max_size=2),
    max_leaves=3,
)


def roughly(**fields):
    """An object with some of these fields, of which one may hold anything at all."""
    spoilt = st.dictionaries(st.sampled_from(list(fields)), junk, max_size=1)
    return st.builds(dict.__or__, st.fixed_dictionaries({}, optional=fields), st.just({}) | spoilt)


def few(items):
    return st.lists(items, min_size=1, max_size=2)


deltas = roughly(
    content=texts | few(roughly(text=texts)),
    reasoning=texts,
    tool_calls=few(
        roughly(index=st.integers(0, 1), id=texts, function=roughly(name=texts, arguments=texts), extra_content=junk)
    ),
    thinking_blocks=few(roughly(type=st.just("redacted_thinking"), thinking=texts, signature=texts)),
    reasoning_details=few(roughly(type=texts, text=texts, data=junk)),
    reasoning_items=few(junk),
)
chunks = st.one_of(
    deltas.map(lambda delta: {"choices": [{"delta": delta}]}),
    roughly(choices=few(roughly(delta=deltas, finish_reason=texts)), usage=roughly(prompt_tokens=junk), error=junk),
)
cuts = st.lists(st.integers(0, 400), max_size=8)


def events(*chunks):
    return b"".join(f"data: {json.dumps(chunk)}\n\n".encode() for chunk in chunks)


def delta(**fields):
    return {"choices": [{"delta": fields}]}


def read(data, cuts=()):
    """The text that was streamed, and the answer."""
    reader, assembler, streamed = EventReader(), ChatAssembler(Request({}, {"bank__pay": "pay"}), "lab/fake"), ""
    for start, end in pairwise([0, *sorted(cuts), None]):
        streamed += assembler.feed(reader.feed(data[start:end]))
    return streamed + assembler.feed(reader.feed(b"\n")), assembler.answer()


def assert_storable(answer):
    stored = json.dumps(asdict(answer), ensure_ascii=False, allow_nan=False).encode()
    assert b"\\u0000" not in stored.replace(b"\\\\", b"")


@given(st.lists(chunks, max_size=3), cuts)
@example([delta(reasoning_items=[float("nan")])], [])
@example([delta(reasoning_items=json.loads("[" * 100 + "]" * 100))], [])
def test_any_chunks_give_an_answer_that_can_be_stored_or_a_model_error(chunks, cuts):
    with suppress(ModelError):
        streamed, answer = read(events(*chunks, STOP), cuts)
        assert answer.text.startswith(streamed)
        assert_storable(answer)


noise = st.sampled_from([b"data:", b"error:", b"[DONE]", b"\n", b"\r\n", b"{", b"}", events(delta(content="Hi"))])


@given(st.lists(noise | st.binary(max_size=4), max_size=12), cuts)
@example([events(STOP), b"data: [DONE]\n", b"error:"], [])
def test_any_bytes_end_the_same_wherever_they_are_cut(pieces, cuts):
    def outcome(data, cuts):
        try:
            return read(data, cuts)
        except ModelError as error:
            return error.code

    data = events(STOP) + b"".join(pieces)
    assert outcome(data, cuts) == outcome(data, []) == outcome(data, range(len(data)))


@pytest.mark.parametrize("depth", [500, 1000, 100_000])
@pytest.mark.parametrize("chunk", [{"error": "@"}, delta(tool_calls=[{"function": {"name": "pay", "arguments": "@"}}])])
def test_deep_nesting_never_becomes_a_call(chunk, depth):
    with suppress(ModelError):
        _, answer = read(events(chunk, STOP).replace(b'"@"', b"[" * depth + b"]" * depth))
        assert answer.calls[0].problem


@given(st.text(), st.dictionaries(st.text("ab"), st.integers() | st.text('{}"\\é')), st.integers(1, 9), cuts)
def test_text_and_arguments_come_out_as_they_went_in(text, arguments, size, cuts):
    def pieces(whole):
        return [whole[start : start + size] for start in range(0, len(whole), size)]

    words = [delta(content=piece) for piece in pieces(text)]
    functions = [{"name": "pay"}, *({"arguments": piece} for piece in pieces(json.dumps(arguments)))]
    calls = [delta(tool_calls=[{"index": 0, "function": function}]) for function in functions]

    streamed, answer = read(events(*words, *calls, STOP), cuts)

    assert streamed == answer.text == text.replace("\0", "\ufffd")
    assert [(call.tool, call.arguments) for call in answer.calls] == [("bank__pay", arguments)]


tricky = st.lists(st.sampled_from(["{{", "}}", "{", "}", '"', "'", '"""', "\\", "r", " ", "\n", "a"])).map("".join)
sources = st.recursive(
    st.just("input.a") | tricky.map(json.dumps) | tricky.map(lambda text: f"""r'{text.replace("'", "")}'"""),
    lambda inner: st.tuples(inner, inner).map(lambda pair: f"{{{pair[0]}: {pair[1]}}}"),
    max_leaves=4,
)


@settings(max_examples=500)
@given(tricky)
def test_a_template_is_refused_or_split_with_nothing_lost(template):
    with suppress(CelError):
        joined = "".join(part if isinstance(part, str) else "{{" + part.source + "}}" for part in split(template))
        assert "".join(joined.split()) == "".join(template.split())


@given(st.lists(st.tuples(st.text("a}'\"\\\n", min_size=1), sources), min_size=1, max_size=3), tricky)
def test_each_expression_is_found_and_its_value_is_never_read_as_a_template(pairs, value):
    template = "".join(text + "{{" + source + "}}" for text, source in pairs)

    assert split(template) == tuple(part for text, source in pairs for part in (text, Expression(source)))
    assert fill(template, lambda source: value) == "".join(text + value for text, _ in pairs)


def test_an_open_triple_quote_is_refused_and_not_read_again_as_shorter_ones():
    with pytest.raises(CelError, match="quote"):
        split("{{" + '\\"""a"' * 2_000 + "}}")
