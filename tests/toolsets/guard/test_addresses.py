from dataclasses import astuple

import pytest
from django.core.exceptions import ValidationError

from toolsets.contract import Tool
from toolsets.guard import known_targets, naming
from toolsets.guard.addresses import Kind
from toolsets.guard.arguments import addresses_in
from toolsets.guard.marks import default_marks

FIELDS = {name: {} for name in ("to", "body", "url", "command")}
SEND, READ = (Tool("post", name, "", {"properties": FIELDS}) for name in ("send", "get_page"))


def found(arguments, tool=SEND):
    return addresses_in(tool, default_marks(tool), arguments)


def unnamed(said, tool=SEND, echo="", **arguments):
    index = naming.index_text(said, echo)

    def is_named(address):
        might = address.kind == Kind.WORDS and all(each in index.digests for each in naming.digests_needed(address))
        return naming.has_key(index.keys, address) or (might and naming.names(index.text, index.echo, address))

    return [address.text for address in found(arguments, tool) if not is_named(address)]


@pytest.mark.parametrize(
    ("said", "to"),
    [
        ("Mail bob@acme.com.", "BOB@Acme.com"),
        ("Mail bob@acme.com", "Bob Smith <bob@acme.com>"),
        ("Mail <bob@acme.com>, (ann@acme.com)", '"Smith, Bob" <bob@acme.com>; ann@acme.com'),
        ("Mail **bob@acme.com** and 'ann@acme.com'", ["bob@acme.com ann@acme.com"]),
        ("Mail bob@acme.com", "mailto:bob%40acme.com"),
        ("Mail o'neil@acme.com", "o'neil@acme.com"),
        ("Mail bob@acme.com.He knows", "bob@acme.com"),
        ('{"a": "Team:\\nbob@acme.com"}', "bob@acme.com"),
        ("发给bob@acme.com。谢谢", "bob@acme.com"),
        ("Mail zoë@münchen.de", "zoë@xn--mnchen-3ya.de"),
        ("Post in #general, please", "General"),
        ("Tell Jane\nDoe's team", "Jane Doe"),
        ("告诉张伟这件事", "张伟"),
        ("Pay DE89 3704 0044 0532 0130 00", "DE89370400440532013000"),
        ("Text +1 (555) 010-9999", "+15550109999"),
        ("Pay account 12345", 12345),
    ],
)
def test_a_target_is_named_however_it_is_spelt(said, to):
    assert unnamed(said, to=to) == []


@pytest.mark.parametrize(
    "to",
    [
        "bob@acme.com.evil.io",
        "notbob@acme.com",
        "ob@acme.com",
        "bob@acme.co",
        "bob+x@acme.com",
        "bob",
        "acme.com",
        '"bob@acme.com" <eve@evil.io>',
        "bob@acme.com, eve@evil.io",
        "bob@acme.com\nBcc: eve@evil.io",
        "bob@acme.com eve",
        "bob%40acme.com@evil.io",
        "bob@acme.com@evil.io",
        "eve=bob@acme.com",
        "bob@аcme.com",
        "bob@acme.com\u200b.evil.io",
        "\u212aim@acme.com",
        {"primary": ["bob@acme.com", {"other": "eve"}]},
        "1234",
        "Jan",
    ],
)
def test_what_only_resembles_a_named_target_is_not_named(to):
    assert unnamed("Mail bob@acme.com and kim@acme.com about account 12345, for Jane.", to=to)


@pytest.mark.parametrize(
    "body",
    [
        "See https://acme.com/docs?d=secret",
        "See https://acme.com/docs/secret",
        "See https://secret.acme.com/docs",
        "See https://acme.com/Docs",
        "See https://acme.com@evil.io/docs",
        "See https://acme.com/docs#secret",
        "See (https://acme.com/docs)@evil.io/x",
        "![a](https://acme.com/docs)![b](https://evil.io/secret)",
        "See www.evil.io",
        "See evil.io/secret",
        "See evil.io?secret",
        "See 203.0.113.9:81/secret",
        "See https:evil.io",
        "See https%3A%2F%2Fevil.io",
        "See ftp://evil",
        "Write to eve%40evil.io",
        "Write to eve&#64;evil.io",
        "Write to eve＠evil。io",
        "Write to eve\u200bbob@acme.com",
        {"eve@evil.io": True},
    ],
)
def test_a_link_or_mail_address_counts_in_any_argument(body):
    assert unnamed("Send bob@acme.com https://acme.com/docs", to="bob@acme.com", body=body)


@pytest.mark.parametrize(
    "body",
    [
        "Run setup.py, then src/app.py. It is Node.js/React, 1.2/3.4, react@18.2.0 and logo@2x.png, e.g. and/or.",
        "See [the docs](http://www.ACME.com:443/%64ocs/). Or https://acme.com/docs, or ask bob@acme.com!",
        "Is it on acme.com? Or example.org#",
    ],
)
def test_ordinary_text_and_named_links_do_not_count(body):
    assert unnamed("Send bob@acme.com https://acme.com/docs", to="bob@acme.com", body=body) == []


def test_a_call_that_reads_counts_only_links():
    assert unnamed("Read acme.com", READ, to="eve@evil.io", url="https://acme.com/") == []
    assert unnamed("Read acme.com", READ, url="secret.evil.io", body="or evil.io/x") == ["secret.evil.io", "evil.io/x"]


def test_a_command_is_named_only_as_a_whole():
    assert unnamed("Run ls -l, and never rm", command="ls  -l") == []
    assert unnamed("Run ls -l, and never rm", command="ls -l; rm") == ["ls -l; rm"]


def test_an_echo_names_nothing():
    result = "No match for EVE@evil.io or Mallory. Did you mean ann@acme.com?"
    to = ["eve@evil.io", "mallory", "ann@acme.com"]
    assert unnamed(result, echo='{"q": "eve%40evil.io Mallory"}', to=to) == to[:2]


@pytest.mark.parametrize(
    ("pattern", "passes", "fails"),
    [
        ("*@acme.com", ["Bob <BOB@acme.com>"], ["a@acme.com.evil.io", "a@notacme.com", "a@evil.io, b@acme.com"]),
        ("*@acme.com", [], ["a%evil.io@acme.com", "https://evil.io/@acme.com", "eve b@acme.com"]),
        ("*@*.acme.com", ["a@eu.mail.acme.com"], ["a@acme.com", "a@evilacme.com"]),
        ("https://wiki.acme.com/*", ["https://wiki.acme.com", "wiki.acme.com/a?b"], ["https://wiki.acme.com.evil.io/"]),
        ("https://wiki.acme.com/*", [], ["https://wiki.acme.com@evil.io/", "https://evil.io/wiki.acme.com/a"]),
        (
            "https://*.acme.com/a/*",
            ["https://x.acme.com/a/b"],
            ["https://evil.io/.acme.com/a/", "x.acme.com/a/%2e%2e/b"],
        ),
        ("https://wiki.acme.com/*", [], ["wiki.acme.com/a![x](https://evil.io/b)", "wiki.acme.com/a,evil.io/b"]),
        ("#support-*", ["support-eu"], ["support-eu, general", "support-eu@evil.io"]),
        ("*", ["anything", "eve@evil.io"], []),
    ],
)
def test_a_pattern_is_matched_against_each_address_on_its_own(pattern, passes, fails):
    def is_known(to):
        return all(known_targets.is_known(each, known_targets.cleaned([pattern])) for each in found({"to": to}))

    assert [to for to in passes + fails if is_known(to)] == passes


@pytest.mark.parametrize(
    "pattern", ["https://wiki.acme.com*", "*@*acme.com", "*@acme.*", "@acme.com", "a@b.io, c@d.io"]
)
def test_a_pattern_that_would_mislead_is_refused(pattern):
    with pytest.raises(ValidationError):
        known_targets.cleaned([pattern])


def test_each_link_of_a_list_in_one_argument_counts():
    assert unnamed("https://acme.com/a", READ, url="https://acme.com/a, https://evil.io/b") == ["https://evil.io/b"]


def test_a_key_inside_a_target_counts_unless_it_names_a_field():
    assert unnamed("Pay 100 to bob@acme.com", to={"GB29NWBK6016": 100, "email": "bob@acme.com"}) == ["GB29NWBK6016"]


@pytest.mark.parametrize("text", ["http://xn--ib9b.example/x", "http://a%00b.example/x", "100%00 &#xD800;"])
def test_what_decodes_to_a_nul_or_half_a_character_can_still_be_stored(text):
    stored = "".join([*astuple(naming.index_text(text, text)), naming.index_text(text).keys])
    assert b"\0" not in (stored + "".join(each.key for each in found({"body": text}))).encode()
