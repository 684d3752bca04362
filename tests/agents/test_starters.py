from tests.support.lab import Conversation, ok
from tests.support.waiting import eventually

STARTERS = ["How much leave is left?", "Plan my week:\nMonday first"]


def test_a_name_and_starters_are_checked_versioned_and_kept_by_the_form(lab, operator):
    lab.agent("hr", tools=[])
    for fields in [
        {"name": "a\nb"},
        {"name": "x" * 101},
        {"starters": [" "]},
        {"starters": ["a"] * 13},
        {"skills": ["a"]},
    ]:
        assert ok(operator.api.patch("agents/hr/", json=fields), 400)["errors"][0]["attr"] in fields
    ok(operator.api.patch("agents/hr/", json={"name": "People desk", "starters": STARTERS}))
    assert "Changed Name, Starters" in operator.browser.get("/agents/hr/versions/").text

    typed = "How much leave is left?\r\nPlan my week:↵Monday first"
    assert typed.replace("\r", "") in operator.browser.get("/agents/hr/edit/").text
    form = {"name": "Desk", "provider": "lab", "model": "fake", "min_role": "member", "starters": typed}
    assert operator.browser.post("/agents/hr/edit/", data=form).status_code == 302
    newest = ok(operator.api.get("agents/hr/versions/"))["results"][0]
    assert (newest["name"], newest["starters"]) == ("Desk", STARTERS)


def test_a_members_home_is_their_agents_and_a_starter_begins_a_chat(lab, member):
    lab.agent("hr", tools=[], name="People desk", starters=STARTERS)
    lab.agent("vault", tools=[], name="Vault", min_role="admin")
    home = member.browser.get("/").text
    assert "People desk" in home and STARTERS[0] in home and "Vault" not in home and "provider" not in home

    assert member.browser.post("/start/", data={"agent": "hr", "content": " "}).headers["Location"] == "/"
    assert member.browser.post("/start/", data={"agent": "vault", "content": "Hi"}).status_code == 403
    lab.model.will("Ten days.")
    page = member.browser.post("/start/", data={"agent": "hr", "content": STARTERS[0]}).headers["Location"]
    (only,) = ok(member.api.get("chats/"))["results"]
    eventually(lambda: Conversation(member, "chats", only["id"]).contents() == [STARTERS[0], "Ten days."])
    assert member.browser.get(page).text.count(">People desk<") == 2
