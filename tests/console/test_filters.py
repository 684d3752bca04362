from datetime import timedelta

import pytest
from bs4 import BeautifulSoup
from django.utils import timezone
from hypothesis import given
from hypothesis import strategies as st

from primer_site.core.templatetags.console import ago, duration, markdown

PIECES = [
    "<script>",
    "<img src=x onerror=y>",
    "![a](",
    "[a](",
    "javascript:x",
    "http://a.test/",
    ")",
    "```",
    "\n",
    '"',
    "|",
]


def rendered(text):
    return BeautifulSoup(markdown(text), "html.parser")


def test_raw_html_stays_text():
    source = '<b onclick="x()">bold</b>'
    assert rendered(source).get_text().strip() == source


def test_an_image_becomes_a_link():
    html = rendered("![a chart](https://example.test/c.png?secret=1)")
    assert html.img is None
    assert (html.a.text, html.a["href"]) == ("a chart", "https://example.test/c.png?secret=1")
    assert "noreferrer" in html.a["rel"]


def test_a_code_block_names_its_language_and_can_be_copied_even_when_unfinished():
    html = rendered("```python\nif a < b:\n    pass")
    assert html.pre.text == "if a < b:\n    pass"
    assert html.select_one(".code-bar span").text == "python"
    assert html.select_one("button[data-copy]")


def test_a_table_is_aligned_without_a_style_attribute():
    assert [cell.attrs for cell in rendered("a|b\n-|-:\n1|2").select("td")] == [{}, {"align": "right"}]


@given(st.lists(st.sampled_from(PIECES) | st.text(max_size=3), max_size=12).map("".join))
def test_no_text_can_load_or_run_anything(text):
    for element in rendered(text).find_all():
        assert element.name not in ("script", "img")
        assert not [name for name in element.attrs if name.startswith(("on", "hx-", "src", "style"))]
        assert not element.get("href", "").lower().startswith("javascript:")


@pytest.mark.parametrize(
    ("value", "text"),
    [(None, ""), (0, "0 ms"), (0.34, "340 ms"), (0.9999, "1 s"), (2.54, "2.5 s"), (59.99, "1 min"), (185, "3 min 5 s")],
)
def test_durations_are_rounded_to_what_a_person_reads(value, text):
    assert duration(value) == text


@pytest.mark.parametrize(
    ("seconds", "text"), [(-5, "just now"), (-330, "5 min ago"), (-90000, "1 d ago"), (7500, "in 2 h")]
)
def test_times_are_relative(seconds, text):
    assert f">{text}</time>" in ago(timezone.now() + timedelta(seconds=seconds))
