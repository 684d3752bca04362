import pytest

from agents.runs.prompt.excerpts import start_within
from primer_site.core.text import estimate_tokens


@pytest.mark.parametrize("text", ["word " * 2_000, "漢" * 500 + "a" * 9_000, "a" * 300 + "😀" * 9_000])
def test_a_cut_text_fits_in_any_mix_of_scripts(text):
    assert 50 < estimate_tokens(start_within(text, 100)) <= 100


def test_a_cut_falls_on_a_break_and_keeps_the_minimum():
    assert start_within("one two three four", 4, breaks=["\n", " "]) == "one two "
    assert start_within("one two", 4, breaks=[" "]) == "one two"
    assert start_within("one two", -5, min_length=3) == "one"
