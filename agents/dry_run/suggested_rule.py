"""The rule that "Make a rule from this call" starts from."""

import json
import re
from typing import Any

from agents.runs.models import InboxItem
from toolsets.gate.rules import Action, rule_problem

PLAIN_NAME = re.compile(r"[a-zA-Z_][a-zA-Z0-9_]*")


def with_rule_for(item: InboxItem, rules: list[dict[str, str]]) -> list[dict[str, str]]:
    """It goes just above the rule that asked, so that the rules before that still come first."""
    place = next((index for index, rule in enumerate(rules) if rule["when"] == item.rule), len(rules))
    return [*rules[:place], rule_for(item.arguments), *rules[place:]]


def rule_for(arguments: dict[str, Any]) -> dict[str, str]:
    """It allows exactly these arguments. If some do not fit in a rule, it would hold for other calls too, and asks."""
    tests, action = [f"size(args) == {len(arguments)}"], Action.ALLOW
    for name, value in arguments.items():
        for test in _spellings(name, json.dumps(value, ensure_ascii=False)):
            if not rule_problem({"when": " && ".join([*tests, test]), "action": action}):
                tests.append(test)
                break
        else:
            action = Action.ASK
    return {"when": " && ".join([*tests[1:], tests[0]]), "action": action.value}


def _spellings(name: str, literal: str) -> list[str]:
    """A word that CEL reserves, such as `in`, cannot follow a dot."""
    indexed = f"args[{json.dumps(name, ensure_ascii=False)}] == {literal}"
    return [f"args.{name} == {literal}", indexed] if PLAIN_NAME.fullmatch(name) else [indexed]
