import pytest

from tests.support.harnesses import MANIFEST, MODEL, Folder

PACK = {
    "harness.yaml": MANIFEST + "  token: {kind: secret}\n",
    "agents/clerk.yaml": MODEL + "tools: [bank__pay, bank__hold]\nsystem_prompt: |\n  Pay.\n  Be kind.\n",
    "policies/payments.yaml": "toolset: bank\ntool: pay\notherwise: ask\n",
    "graphs/flow.yaml": "start: a\nnodes:\n  - id: a\n    kind: agent\n    agent: clerk\n    input: Hi\noutput: done\n",
    "triggers/hook.yaml": "kind: webhook\nsecret: ${{ params.token }}\ngraph: flow\n",
}


@pytest.fixture
def pack(tmp_path, lab):
    return Folder(tmp_path / "pack").write(PACK)


@pytest.fixture
def install(admin, pack):
    def install(**fields):
        return admin.api.post("harnesses/", json={"source": pack.source, "parameters": {"token": "hush-hush"}} | fields)

    return install
