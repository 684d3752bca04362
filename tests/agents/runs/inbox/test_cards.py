from bs4 import BeautifulSoup

from agents.runs.pages.arguments import fields_of, gist_of
from toolsets.schemas.titles import titles_in


def test_a_label_is_the_schemas_title_with_the_name_beside_it():
    schema = {"properties": {"amt": {"title": "Amount"}, "order_id": {"title": "Order Id"}, "odd": True}}
    fields = fields_of({"amt": 5, "order_id": "A1"}, (), titles_in(schema))
    assert [field.label for field in fields] == ["Amount (amt)", "Order id"]


def test_an_edit_is_a_diff_that_leaves_out_no_line():
    same = "\n".join(f"line {number}" for number in range(20))
    edit = {"oldText": f"{same}\n<b>old", "newText": f"{same}\nnew\u202e"}
    path, change = fields_of({"path": "a.py", "edits": [edit]}, (), {})
    diff = BeautifulSoup(change.html, "html.parser")
    assert (path.is_diff, change.is_diff) == (False, True)
    assert (diff.find("del").text, diff.find("ins").text) == ("<b>old", "newU+202E")
    assert len(diff.find_all(recursive=False)) == 22


def test_a_rows_summary_shows_when_it_is_cut():
    assert gist_of({"to": "Ann", "amount": 5}) == "to: Ann, amount: 5"
    assert gist_of({"body": "x" * 500}).endswith("…")
    assert gist_of({"body": "x" + "\n" * 500 + "hidden"}).endswith("hidden")
