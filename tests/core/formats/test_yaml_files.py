import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from primer_site.core.formats.yaml_files import MAX_LENGTH, YamlError, read_yaml, write_yaml

CLEAN = "# A note\nname: Zoë\nsteps:\n  - id: a\n    when: x\n  - id: b\ntext: |+\n  one\n  two\n"
BOMB = "a: &a [x, x, x, x, x, x, x, x, x]\n" + "".join(
    f"{new}: &{new} [{', '.join([f'*{old}'] * 9)}]\n" for old, new in zip("abcdefgh", "bcdefghi", strict=True)
)


@pytest.mark.parametrize(
    "saved", ["\ufeff" + CLEAN, CLEAN.replace("\n", "\r\n"), CLEAN + "\n \n\t\n", CLEAN[:-1], CLEAN.encode("utf-8-sig")]
)
def test_a_file_as_people_save_it_reads_like_a_clean_one(saved):
    assert read_yaml(saved) == read_yaml(CLEAN)
    assert read_yaml(saved).value["text"] == "one\ntwo\n"


def test_only_what_yaml_1_2_calls_a_number_or_a_boolean_is_one():
    assert read_yaml("[no, on, 12:30, 2026-01-02, '1', 010, 1e3, true, ~, {1: x}]").value == [
        *("no", "on", "12:30", "2026-01-02", "1"),
        *(10, 1000.0, True, None, {"1": "x"}),
    ]


def test_a_path_has_a_line_and_a_missing_one_has_its_parents():
    document = read_yaml(CLEAN)
    assert [document.line_of(path) for path in [("steps",), ("steps", 0, "when"), ("steps", 1, "when")]] == [3, 5, 6]


def test_aliases_and_merges_repeat_a_value():
    assert read_yaml("a: &a {x: 1, y: 2}\nb: {<<: *a, y: 3}\nc: *a").value == {
        "a": {"x": 1, "y": 2},
        "b": {"x": 1, "y": 3},
        "c": {"x": 1, "y": 2},
    }


@pytest.mark.parametrize(
    ("text", "line", "cause"),
    [
        ("a: 1\nb: 2\na: 3", 3, "already on line 1"),
        ("a: 1\nb: {{ input }}", 2, "in quotes"),
        ("a: 1\nb: 'open\nc: 2\n", 2, "not valid YAML"),
        ("a:\n\tb: 1", 2, "not tabs"),
        ("```yaml\na: 1\n```", 1, "Leave out the ```"),
        ("a:\xa01\nb: 2", 2, "Line 1 has a no-break space"),
        ("a: 1\nb:\xa02\nc: 3", 2, "Line 2 has a no-break space"),
        ("a: !!python/object/apply:os.getcwd []", 1, "tag"),
        ("a: 1\n---\nb: 2", 2, "one document"),
        ("a: .inf", 1, "out of range"),
        ("a: 1\nb: \x00", 2, "not allowed"),
        ('a: "\\0"', 1, "NUL"),
        (b"a: 1\nb: \xe9", 2, "UTF-8"),
        ("a: &a [*a]", 1, "No anchor"),
        ("a: &a x\nb: [" + "*a, " * 101 + "]", 2, "100 aliases"),
        (BOMB, 5, "aliases repeat"),
        ("[" * 100_000, 1, "nest"),
        ("a: &a " + "[" * 40 + "]" * 40 + "\nb: " + "[" * 40 + "*a" + "]" * 40, 2, "nested"),
        ("a: " + "x" * MAX_LENGTH, 1, "500,000 characters"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_bad_yaml_is_refused_with_its_line_and_cause(text, line, cause):
    with pytest.raises(YamlError, match=cause) as refusal:
        read_yaml(text)
    assert refusal.value.line == line


texts = st.text(" \n\t\r\x85\u2028\ufeff#:-'\"{<0oe1.~aé😀", max_size=8)
values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False, allow_infinity=False) | texts,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(texts, inner, max_size=3),
)


@settings(derandomize=True, deadline=None, max_examples=300)
@given(values)
def test_what_is_written_reads_back_the_same(value):
    assert read_yaml(write_yaml({"value": value})).value == {"value": value}


def test_a_lone_value_has_no_end_marker_and_text_keeps_its_own_dots():
    assert [write_yaml(value) for value in (5, "Wait...", ["Wait..."])] == ["5\n", "Wait...\n", "- Wait...\n"]
