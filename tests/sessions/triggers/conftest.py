import pytest

from tests.support.hooks import SECRET

KINDS = {"schedule": {"cron": "0 9 1 1 *"}, "webhook": {"secret": SECRET}, "once": {}}


@pytest.fixture
def add_trigger(lab, operator):
    lab.agent()

    def add(kind="schedule", **fields):
        defaults = {"id": "t", "kind": kind, "agent": "helper", "input": "Go"} | KINDS[kind]
        return operator.create("triggers/", **defaults | fields)

    return add
