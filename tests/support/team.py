"""A company whose refunds need Finance: one of them over 500, and two over 5,000."""

from tests.support.lab import ok, open_items
from tests.support.model_server import call, play

RULES = [
    {"when": "args.amount > 5000", "action": "ask", "approvals_needed": 2},
    {"when": "args.amount > 500", "action": "ask", "reason": "Finance checks large payments."},
]


class Team:
    def __init__(self, lab, admin, member, make_person):
        self.lab, self.admin, self.member = lab, admin, member
        self.fay, self.finn = make_person("fay"), make_person("finn")
        admin.create("groups/", id="finance", members=["fay", "finn"])
        terms = {"rules": RULES, "otherwise": "allow", "approver_groups": ["finance"]}
        admin.create("policies/", id="payments", toolset="bank", tool="pay", **terms)

    def ask(self, amount, person=None, said="", **arguments):
        """The item that a payment of that amount waits on."""
        person = person or self.member
        self.chat = self.lab.chat(person)
        run = self.chat.say(play(call("bank__pay", amount=amount, **arguments) | {"text": said}, {"echo": True}))
        (item,) = open_items(person, run["id"])
        return item

    def set_members(self, *names, group="finance"):
        ok(self.admin.api.patch(f"groups/{group}/", json={"members": names}))

    def change_policy(self, **fields):
        return ok(self.admin.api.patch("policies/payments/", json=fields))
