import pytest

from primer_site.harnesses import limits
from tests.harnesses.conftest import PACK
from tests.support.harnesses import MODEL
from tests.support.lab import ok

BAD_NODE = PACK["graphs/flow.yaml"].replace("clerk", "nobody")
BAD_RULE = (
    "toolset: bank\ntool: hold\notherwise: ask\nrules:\n  - {when: 'true', action: ask}\n  - {when: x, action: ask}"
)


def problems(response):
    return [error["detail"] for error in ok(response, 400)["errors"]]


def test_an_error_names_the_file_line_and_field(install, pack):
    for name, text, start in [
        ("agents/a.yaml", MODEL + "temprature: 1", "3: temprature: There is no such field in agents. Did you mean"),
        ("agents/a.yaml", MODEL + "\ntemperature: warm", "4: temperature: A valid number"),
        ("agents/a.yaml", MODEL + "temperature: 9", "3: temperature: The provider lab takes"),
        ("agents/a.yaml", "model: fake\nprovider: nope", "2: provider: There is no provider nope."),
        ("agents/a.yaml", MODEL + "tools:\n\t- x", "4: This is not valid YAML"),
        ("agents/a.yaml", MODEL + "tools: [{a: b}]", "3: tools: "),
        ("agents/a.yaml", MODEL + "description: ${{ params.nope }}", "3: description: harness.yaml declares no"),
        ("agents/a.yaml", MODEL + "system_prompt:\n - ${{ params.token }}", "4: system_prompt[0]: This field is shown"),
        ("agents/z.yaml", MODEL + "id: clerk", "3: id: agents/clerk.yaml defines the agent clerk too."),
        ("agents/My Agent.yaml", MODEL, "1: id: Use at most 63"),
        ("agents/a.yaml", "- a", "1: A file holds one definition"),
        ("agent/a.yaml", MODEL, " This file would not be read. Move it to agents/."),
        ("policies.yaml", BAD_RULE, " This file would not be read. Move it to policies/."),
        ("graphs/g.yaml", BAD_NODE, "5: nodes[0].agent: There is no agent nobody."),
        ("policies/p.yaml", BAD_RULE, "6: rules[1]: "),
        ("toolsets/t.yaml", "kind: mcp_stdio\ncommand: x\nargs:\n - a\n - [b]", "5: args[1]: "),
        ("triggers/t.yaml", "kind: schedule\ngraph: flow\ncron: often", "3: cron: Give five fields"),
        ("harness.yaml", "id: pack\nparameters:\n  a:\n    kind: hush", "4: parameters.a.kind: "),
    ]:
        pack.write({name: text})
        found = problems(install(preview=True))
        assert found[0].startswith(f"{name}:{start}"), found
        pack.write({name: None})


def test_files_as_editors_save_them_read_the_same(install, pack):
    clean = ok(install(preview=True))["changes"]
    pack.write({name: "\ufeff" + text.replace("\n", "\r\n") + "\r\n\r\n" for name, text in PACK.items()})
    pack.write({"agents/._clerk.yaml": b"\0\5", "agents/clerk.yaml~": "old", "agents/README.md": "Hi", "ci.yml": "["})

    assert ok(install(preview=True))["changes"] == clean


@pytest.mark.parametrize("in_git", [False, True])
def test_no_link_is_followed(install, pack, tmp_path, in_git):
    (tmp_path / "outside.yaml").write_text(MODEL)
    (pack.path / "agents/link.yaml").symlink_to(tmp_path / "outside.yaml")
    (pack.path / "toolsets").symlink_to(tmp_path)

    found = problems(install(ref=pack.commit() if in_git else ""))

    assert [problem.partition(": A harness holds only plain")[0] for problem in found] == [
        "agents/link.yaml",
        "toolsets",
    ]


def test_a_source_is_only_ever_a_place(install, pack, tmp_path):
    (pack.path / "out").symlink_to(tmp_path)
    for field, value in [
        ("source", "ext::true"),
        ("source", "--upload-pack=true"),
        ("source", "file://name:hush@/repository"),
        ("source", str(tmp_path / "missing")),
        ("source", (tmp_path / "missing").as_uri()),
        ("ref", "--all"),
        ("path", "../pack"),
        ("path", "out"),
    ]:
        assert ok(install(**{field: value}), 400)["errors"][0]["attr"] == field, value


def test_size_is_limited(install, pack):
    pack.write({"agents/large.yaml": "#" * limits.MAX_BYTES})
    assert problems(install()) == ["A harness may have 4 MB of YAML."]

    pack.write({f"agents/{number}.yaml": "" for number in range(limits.MAX_FILES)})
    assert problems(install()) == ["A harness may have 500 YAML files."]
