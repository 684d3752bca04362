import pytest

from tests.support.knowledge import Shelf
from tests.support.stack import Stack
from tests.support.waiting import eventually

pytestmark = pytest.mark.services

PARAGRAPHS = 1_500


def test_indexing_goes_on_after_a_kill_and_stores_each_passage_once():
    with Stack(workers=1) as stack:

        def passages():
            return stack.postgres.query("SELECT count(*), count(DISTINCT start) FROM knowledge_passage")[0]

        shelf = Shelf(stack.admin)
        shelf.put({"long.md": "".join(f"# Part\n\nword{number}\n\n" for number in range(PARAGRAPHS))}, wait=False)
        eventually(lambda: passages()[0])
        stack.workers[0].kill()
        assert passages()[0] < PARAGRAPHS
        stack.revive()
        assert shelf.indexed(60)["long.md"]["status"] == "ready"
        assert (passages(), len(shelf.hits("word0 word1499"))) == ((PARAGRAPHS, PARAGRAPHS), 2)
