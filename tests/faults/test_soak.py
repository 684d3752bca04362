import pytest

from tests.faults.soak import soak


@pytest.mark.services
@pytest.mark.timeout(400)
def test_a_short_soak_breaks_no_promise():
    figures, broken = soak(turns=30, kills=1, restarts=1, seed=1, say=print)

    assert {promise: cases for promise, cases in broken.items() if cases} == {}
    assert figures["turns"].total() == 30 + figures["turns"]["fork"]
    assert figures["side effects"] > 30
