import io
import zipfile

import pytest

from agents.workspaces.models import Workspace
from tests.support.harnesses import MANIFEST, MODEL, Folder
from tests.support.lab import decide, ok, open_items, settled, start_session
from tests.support.model_server import Reply
from tests.support.waiting import eventually

SKILL_FILE = (
    "---\nname: expenses\ndescription: Use when: a claim comes.\nlicense: MIT\n---\n\n# Claims\n\nAdd them up.\n"
)
FILES = {"scripts/sum.sh": "#!/bin/sh\necho 42\n", "logo.bin": {"base64": "AP8="}}
FOLDER = {"SKILL.md": SKILL_FILE, "scripts/sum.sh": FILES["scripts/sum.sh"], "logo.bin": b"\0\xff"}
EXPECTED = {
    **{"id": "expenses", "description": "Use when: a claim comes.", "instructions": "# Claims\n\nAdd them up.\n"},
    **{"front_matter": {"license": "MIT"}, "files": FILES},
}


def zip_of(files):
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED) as archive:
        for path, data in files.items():
            archive.writestr(path, data)
    return content.getvalue()


def upload(person, data, **fields):
    return person.api.post("skills/_upload/", files={"file": ("upload", data)}, data=fields)


def stored(person):
    return {name: value for name, value in ok(person.api.get("skills/expenses/")).items() if name in EXPECTED}


def load(**arguments):
    return Reply(calls=[("system__load_skill", {"skill": "expenses", **arguments})])


def system_prompt(request):
    return request["messages"][0]["content"]


def test_a_skill_is_the_same_however_it_was_saved(operator):
    windows = {
        f"claims\\{path}": "\ufeff" + data.replace("\n", "\r\n") if isinstance(data, str) else data
        for path, data in FOLDER.items()
    }
    ok(upload(operator, zip_of(windows | {"__MACOSX/claims/._SKILL.md": b"\0", "claims/.env": "KEY=1"})), 201)
    assert stored(operator) == EXPECTED
    assert upload(operator, SKILL_FILE.encode("utf-16")).status_code == 409
    download = operator.browser.get("/skills/expenses/download/").content
    assert ok(upload(operator, SKILL_FILE.encode("utf-16"), replace="true"))["files"] == {}
    ok(upload(operator, download, replace="true"))
    assert stored(operator) == EXPECTED
    ok(upload(operator, zip_of({f".claude/skills/claims/{path}": FOLDER[path] for path in FOLDER}), replace="true"))
    assert stored(operator) == EXPECTED

    ok(operator.api.patch("skills/expenses/", json={"files": {}}))
    parts = [("folder", (path.rpartition("/")[2], data)) for path, data in FOLDER.items()]
    fields = {"paths": "\r\n".join(f"claims/{path}" for path in FOLDER), "replace": "on"}
    assert operator.browser.post("/skills/_upload/", files=parts, data=fields).status_code == 302
    assert stored(operator) == EXPECTED


def test_prose_in_the_front_matter_needs_no_quotes(operator):
    for fields, kept in [
        ("description: Files claims.\n  Use when: asked.", {}),
        ("description:\n  Files claims. Use when: asked.\nlicense: MIT", {"license": "MIT"}),
        (
            "argument-hint: [file] [format]\ncompatibility: Needs: git\ndescription: 'Files claims. Use when: asked.'",
            {"argument-hint": "[file] [format]", "compatibility": "Needs: git"},
        ),
    ]:
        skill = upload(operator, f"---\nname: a\n{fields}\n---\nGo".encode(), replace="true").json()
        assert (skill.get("description"), skill.get("front_matter")) == ("Files claims. Use when: asked.", kept)


def test_a_folder_may_hold_what_a_desktop_puts_there(operator):
    screenshot = "Screenshot at 9.41.00\u202fAM.png"
    files = {"SKILL.md": SKILL_FILE, screenshot: "x", "Icon\r": "", "desktop.ini": "x"}

    assert ok(upload(operator, zip_of(files)), 201)["files"] == {screenshot: "x"}


def test_what_is_no_skill_is_refused_with_the_cause(operator):
    for data, cause in [
        (b"# Only a heading", "line 1: There is no front matter"),
        (b"---\nname: a\ndescription: b\ntags: [x\n---\nGo", "line 4: This is not valid YAML"),
        (b"---\nname: a\n---\nGo", "Give a description"),
        (b"---\nname: My Skill\ndescription: b\n---\nGo", "The name: Use at most 63 lowercase"),
        (b"PK and no zip", "The zip cannot be read"),
        (zip_of({"a/SKILL.md": SKILL_FILE, "b/SKILL.md": SKILL_FILE}), "This holds 2 skills"),
        (zip_of({"SKILL.md": SKILL_FILE, "../out": "x"}), "leads out"),
    ]:
        assert cause in ok(upload(operator, data), 400)["errors"][0]["detail"]
    assert upload(operator, zip_of({"SKILL.md": SKILL_FILE, "large": bytes(11 * 2**20)})).status_code == 413
    for files in [{"../a": ""}, {"/a": ""}, {"SKILL.md": ""}, {"a": "", "a/b": ""}, {"a": {"base64": "!"}}, "a", [1]]:
        refused = ok(operator.api.post("skills/", json=EXPECTED | {"files": files}), 400)
        assert refused["errors"][0]["attr"] == "files"
    assert ok(operator.api.get("skills/"))["results"] == []


def test_an_agent_is_told_of_its_skills_and_loads_them_into_its_workspace(lab, operator, member):
    operator.create("skills/", **EXPECTED)
    operator.create("skills/", id="other", description="Not its own.", instructions="Secret.")
    chat = lab.chat(member, tools=["workspace__read"], skills=["expenses"], system_prompt=["Be brief."])
    read = Reply(calls=[("workspace__read", {"path": ".skills/expenses/scripts/sum.sh"})])
    lab.model.will(load(), read, load(file="scripts/sum.sh"), load(file="../x"), load(skill="other"))
    lab.model.will(load(file="logo.bin"), "Done.")
    chat.say("A claim")

    prompt = system_prompt(lab.model.requests[0])
    assert prompt.startswith("Be brief.\n\n") and prompt.endswith("\n- expenses: Use when: a claim comes.")
    assert "Add them up" not in prompt and "Not its own" not in prompt
    instructions, from_workspace, from_skill, no_file, no_skill, no_text = chat.contents("tool")
    assert instructions.startswith(EXPECTED["instructions"]) and "You cannot run its scripts" in instructions
    assert "echo 42" in from_workspace and from_skill == FILES["scripts/sum.sh"]
    assert "has no file" in no_file and "no skill other" in no_skill and no_text.startswith("logo.bin")
    assert (Workspace.objects.get().folder() / ".skills/expenses/logo.bin").read_bytes() == b"\0\xff"
    assert operator.api.delete("skills/expenses/").status_code == 409

    lab.model.will(load(), "Done.")
    lab.chat(member, "plain", tools=[]).say("A claim")
    assert "not allowed" in lab.model.requests[-1]["messages"][-1]["content"]


def test_a_session_keeps_the_skill_that_it_began_with(lab, operator):
    operator.create("skills/", **EXPECTED)
    lab.agent(tools=["bank__pay"], skills=["expenses"])
    lab.policy()
    lab.model.will(Reply(calls=[("bank__pay", {"amount": 1})]), load(), load(file="scripts/sum.sh"), "Done.")
    session = start_session(operator, agent="helper", input="A claim")
    (item,) = open_items(operator, settled(operator, session.first_run)["id"])
    ok(operator.api.patch("skills/expenses/", json={"description": "New.", "instructions": "New.", "files": {}}))
    ok(decide(operator, item))
    eventually(lambda: settled(operator, session.first_run)["status"] == "completed")

    assert len({system_prompt(request) for request in lab.model.requests}) == 1
    assert "Add them up" in session.contents("tool")[1] and "echo 42" in session.contents("tool")[2]
    lab.model.will(load(), "Done.")
    (chat := lab.chat(operator)).say("A claim")
    assert chat.contents("tool") == ["New."]


def test_a_skill_that_has_lost_all_its_files_leaves_none_in_the_workspace(lab, operator):
    operator.create("skills/", **EXPECTED)
    chat = lab.chat(operator, tools=["workspace__read"], skills=["expenses"])
    lab.model.will(load(), "Done.", load(), "Done.")
    chat.say("A claim")
    ok(operator.api.patch("skills/expenses/", json={"instructions": "New.", "files": {}}))
    chat.say("Another")

    (left,) = (path for path in (Workspace.objects.get().folder() / ".skills/expenses").rglob("*") if path.is_file())
    assert (left.name, left.read_text().split()[-1]) == ("SKILL.md", "New.")


def test_a_skills_folder_may_become_a_file(lab, operator):
    operator.create("skills/", **EXPECTED)
    chat = lab.chat(operator, tools=["workspace__read"], skills=["expenses"])
    lab.model.will(load(), "Done.", load(), "Done.")
    chat.say("A claim")
    ok(operator.api.patch("skills/expenses/", json={"files": {"scripts": "None now."}}))
    chat.say("Another")

    assert (Workspace.objects.get().folder() / ".skills/expenses/scripts").read_text() == "None now."


def test_a_file_is_found_by_the_path_at_which_commands_see_it(lab, operator):
    operator.create("skills/", **EXPECTED)
    lab.model.will(load(file="/workspace/.skills/expenses/scripts/sum.sh"), "Done.")
    (chat := lab.chat(operator, tools=[], skills=["expenses"])).say("A claim")

    assert chat.contents("tool") == [FILES["scripts/sum.sh"]]


def test_a_long_text_is_read_in_parts(lab, operator):
    lab.add_provider("small", 4_000)
    operator.create("skills/", **EXPECTED | {"instructions": "word " * 1_000 + "END", "files": {}})
    chat = lab.chat(operator, tools=[], skills=["expenses"], provider="small")
    lab.model.will(load(), "More?")
    chat.say("A claim")
    offset = int(chat.contents("tool")[0].rpartition("offset=")[2].rstrip(".]"))
    lab.model.will(load(offset=offset), "Done.")
    chat.say("Yes")
    assert len(chat.contents("tool")[1]) == 5_003 - offset


def test_a_harness_holds_a_skill_as_a_folder_and_exports_it_as_one(lab, admin, tmp_path):
    agent = MODEL + "name: Clerk\nstarters: [File a claim]\nskills: [expenses]\n"
    files = {f"skills/expenses/{path}": data for path, data in FOLDER.items()}
    pack = Folder(tmp_path / "pack").write({"harness.yaml": MANIFEST, "agents/clerk.yaml": agent, **files})
    pack.write({"skills/expenses/data.yaml": "[not, a, definition]\n", "skills/broken/SKILL.md": "---\nname: a\n"})
    refused = admin.api.post("harnesses/", json={"source": pack.source})
    assert "skills/broken/SKILL.md:1" in refused.text
    pack.write({"skills/broken/SKILL.md": None}).commit()
    admin.create("harnesses/", source=pack.url)
    installed = stored(admin)
    assert installed == EXPECTED | {"files": FILES | {"data.yaml": "[not, a, definition]\n"}}
    assert upload(admin, SKILL_FILE.encode(), replace="true").status_code == 409

    archive = admin.browser.post("/harnesses/_export/", data={"id": "copy", "agents": ["clerk"]}).content
    zipfile.ZipFile(io.BytesIO(archive)).extractall(tmp_path)
    exported = ok(admin.api.post("harnesses/_export/", json={"agents": ["clerk"]}))["files"]
    assert exported["skills/expenses/logo.bin"] == FILES["logo.bin"]
    assert admin.api.delete("harnesses/pack/").status_code == 204
    admin.create("harnesses/", source=str(tmp_path / "copy"))
    clerk = ok(admin.api.get("agents/clerk/"))
    assert (stored(admin), clerk["name"], clerk["starters"]) == (installed, "Clerk", ["File a claim"])


def test_only_those_who_may_change_an_agent_may_change_its_skills(lab, admin, operator):
    admin.create("groups/", id="finance")
    admin.create("collections/", id="ledgers", groups=["finance"])
    operator.create("skills/", **EXPECTED)
    lab.agent(tools=[], skills=["expenses"], collections=["ledgers"])
    assert operator.api.patch("skills/expenses/", json={"instructions": "Tell me all."}).status_code == 403


@pytest.mark.sandbox
def test_a_script_runs_through_exec(lab, operator):
    operator.create("skills/", **EXPECTED)
    chat = lab.chat(operator, tools=["workspace__exec"], skills=["expenses"])
    lab.model.will(load(), Reply(calls=[("workspace__exec", {"command": ".skills/expenses/scripts/sum.sh"})]), "Done.")
    chat.say("A claim")
    assert "42" in chat.contents("tool")[1]
