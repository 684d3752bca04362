import gzip
import itertools
import re
import socket

import aiohttp
import pytest

from primer_site.core.runtime import event_loop
from tests.support.documents import pdf
from tests.toolsets.calling import dispatch
from toolsets.contract import CallContext
from toolsets.web import fetching

pytestmark = pytest.mark.usefixtures("server")

ARTICLE = b"""<!doctype html><title> Tea
 time </title><style>p { color: red }</style><nav><a href="/">Home</a></nav>
<h1>Brewing</h1><script>track()</script><!-- draft --><p hidden>Unseen</p>
<p>Use <b>fresh</b>
   water &amp; see <a href="leaves?kind=green">the leaves</a>.<br>Wait.
<ul><li><p>Warm</p><li><li>Pour</ul><table><tr><th>Tea<th>Min<tr><td>Green<td>2</table>
<pre>if hot:
    <i>pour</i>()</pre><footer>Imprint</footer>"""


def fetch(url, **arguments):
    context = CallContext("call", "run", "transcript", "reader", "member")
    return event_loop.submit(dispatch("web__fetch", {"url": url, **arguments}, context)).result(timeout=60)


def error_of(url):
    result = fetch(url)
    assert result.is_error and not result.text.startswith("The tool failed with"), result.text
    return result.text


def test_a_pdf_may_be_larger_than_a_page(site):
    large = pdf("Thirty days", trailer=f"/Padding({'x' * fetching.MAX_BYTES})")
    assert fetch(site.serve(large, content_type="application/pdf")).text == "Thirty days"
    endless = itertools.chain([b"%PDF-1.4"], itertools.repeat(bytes(2**20)))
    assert "is larger than 50 MB" in error_of(site.serve(endless, content_type="application/pdf"))


def test_a_page_comes_as_its_readable_text(site):
    assert fetch(site.serve(ARTICLE, "/tea/brew")).text.split("\n\n") == [
        "Title: Tea time",
        "# Brewing",
        f"Use fresh water & see the leaves (http://{site.host}/tea/leaves?kind=green).\nWait.",
        "- Warm",
        "- Pour",
        "Tea | Min\nGreen | 2",
        "```\nif hot:\n    pour()\n```",
    ]


@pytest.mark.parametrize(
    ("content_type", "body", "text"),
    [
        ("text/html", "<p>café".encode(), "café"),
        ("text/html; charset=iso-8859-1", b"<p>caf\xe9", "café"),
        ("text/html", b'<meta charset="windows-1252"><p>caf\xe9', "café"),
        ("text/html", b"<p>Menu</p><main>Story</main>", "Story"),
        ("text/html", b"<div>" * 1000 + b"deep", "deep"),
        ("text/html", b"", "[The page has no readable text. Its scripts were not run.]"),
        ("text/plain; charset=nonsense", "\ufeff<b> café\n".encode(), "<b> café\n"),
        ("application/ld+json", b'{"a": "<b>"}', '{"a": "<b>"}'),
    ],
    ids=itertools.count(),
)
def test_each_kind_of_text_is_read(site, content_type, body, text):
    assert fetch(site.serve(body, content_type=content_type)).text == text


def test_a_long_page_is_cut_and_can_be_read_on(site):
    url = site.serve(b"a" * 16_000 + b"the end")
    offset = re.search(r"offset=(\d+)", fetch(url).text)[1]
    assert fetch(url, offset=int(offset)).text == "the end"


def test_an_endless_or_inflating_page_is_read_only_to_the_limit(site):
    endless = site.serve(itertools.repeat(b"a" * 2**16), "/endless", content_type="text/plain")
    inflating = site.serve(gzip.compress(b"a" * 2**24), "/zipped", content_type="text/plain", Content_Encoding="gzip")
    for url in (endless, inflating):
        assert re.search(r"of 2,097,152\..*\n\[Only the first 2 MB", fetch(url).text)


def test_a_page_that_drips_is_given_up_on(site, monkeypatch):
    monkeypatch.setattr(fetching, "MAX_SECONDS", 0.3)
    drips = (b"a" for _ in iter(lambda: site.closing.wait(0.05), True))
    assert "timed out" in error_of(site.serve(drips))


def test_a_failure_names_its_cause(site):
    assert "HTTP 404.\nNo such tea" in error_of(site.serve(b"<p>No such tea", status=404))
    assert "application/pdf" in error_of(site.serve(b"%PDF", content_type="application/pdf"))
    assert "could not be fetched" in error_of(site.serve(b"short", Content_Length="100"))
    assert "more than 5 times" in error_of(site.serve(status=302, Location="/"))
    assert "not a valid URL" in error_of("http://[")


def test_only_http_is_fetched(site, tmp_path):
    (tmp_path / "a").write_text("private")
    for url in ((tmp_path / "a").as_uri(), f"ftp://{site.host}/"):
        assert "must start with http" in error_of(url)
        assert "must start with http" in error_of(site.serve(status=302, Location=url))


def test_a_private_address_is_fetched_only_while_an_admin_allows_it(private_site, admin):
    url = private_site.serve(b"inside")
    assert "not a public address" in error_of(url)
    assert private_site.connections == 0
    allowed = admin.create("allowed-hosts/", host="127.0.0.1")
    assert fetch(url).text == "inside"
    admin.api.delete(f"allowed-hosts/{allowed['id']}/")
    assert "not a public address" in error_of(url)


def test_a_name_is_judged_by_the_address_that_it_resolves_to(private_site, admin, monkeypatch):
    class ToTheSite(aiohttp.ThreadedResolver):
        async def resolve(self, host, port=0, family=socket.AF_INET):
            return await super().resolve("127.0.0.1", private_site.server_port, socket.AF_INET)

    monkeypatch.setattr(aiohttp.connector, "DefaultResolver", ToTheSite)
    private_site.serve(b"inside")
    url = f"http://Wiki.test:{private_site.server_port}/"
    assert "not a public address" in error_of(url)
    assert private_site.connections == 0
    admin.create("allowed-hosts/", host="wiki.test")
    assert fetch(url).text == "inside"


def test_a_public_address_needs_no_permission(private_site, monkeypatch):
    monkeypatch.setattr(fetching, "is_public", lambda address: address == "127.0.0.1")
    assert fetch(private_site.serve(b"open")).text == "open"


def test_each_redirect_is_judged_anew(site, private_site):
    site.serve(b"moved here", "/new")
    assert fetch(site.serve(status=301, Location="new")).text == "moved here"
    assert "not a public address" in error_of(site.serve(status=307, Location=private_site.serve(b"inside")))
    assert private_site.connections == 0
