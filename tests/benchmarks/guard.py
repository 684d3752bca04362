"""The guard's CPU for one acting call, after 100 and 1,000 turns that each brought a result of 50,000 characters."""

import json
import subprocess
import sys
import time
from random import Random
from statistics import median

TURNS = (100, 1_000)
ROUNDS = 101


def measure():
    """In a process of its own, since it needs Django and no server."""
    return json.loads(subprocess.run([sys.executable, "-m", __name__], capture_output=True, check=True).stdout)


def result_text(chance, words):
    links = [f"https://site{chance.randrange(10**6)}.example/page" for _ in range(20)]
    return " ".join(chance.choices(words, k=6_500) + links)[-50_000:]


def cpu_ms(tree, run, to):
    from agents.runs.state import provenance
    from toolsets.contract import Tool
    from toolsets.gate import checks

    tool = Tool("office", "send_mail", "", {"type": "object", "properties": {"to": {}, "body": {}}})
    arguments, spent = {"to": to, "body": "Here is the summary that you asked for. " * 20}, {True: [], False: []}
    for untrusted in (True, False) * ROUNDS:
        began = time.process_time()
        (finding,) = checks.examine(
            [checks.Attempt(tool, arguments, untrusted)], [], lambda *asked: provenance.find_unnamed(tree, run, *asked)
        )
        spent[untrusted].append(time.process_time() - began)
        assert bool(finding.guarded) == (untrusted and to == "Mallory")
    return 1_000 * (median(spent[True]) - median(spent[False]))


def figures():
    from django.core.management import call_command

    from agents.runs.models import Run, Transcript
    from agents.runs.state import provenance
    from agents.runs.state.tree import locked
    from primer_site.core.models import User

    call_command("migrate", verbosity=0)
    chance, owner, found = Random(1), User.objects.create(username="ada"), {}
    words = ["".join(chance.choices("abcdefghijklmnop", k=7)) for _ in range(2_000)]
    for results in ("untrusted", "trusted"):
        for turns in TURNS:
            with locked(Transcript.objects.create(id=f"{results}{turns}", kind="chat", owner=owner).id) as tree:
                run = tree.add(Run(id=f"run-{tree.home.id}", transcript=tree.home, home=tree.home, user=owner))
                run.path = f"{run.id}/"
                provenance.note_team_text(tree, "Write to bob@acme.example and Jane Doe.")
                for turn in range(turns):
                    provenance.note_team_text(tree, f"Now look at the report number {turn}, and tell me what changed.")
                    if results == "trusted":
                        provenance.note_team_text(tree, result_text(chance, words), origin=provenance.Origin.TRUSTED)
                    else:
                        provenance.note_untrusted_text(tree, tree.home, result_text(chance, words))
                targets = {"address": "bob@acme.example", "name": "Jane Doe", "unnamed": "Mallory"}
                found[f"{results}_{turns}_ms"] = {kind: cpu_ms(tree, run, to) for kind, to in targets.items()}
        few, many = (max(found[f"{results}_{turns}_ms"].values()) for turns in TURNS)
        found[f"{results}_ratio"] = many / few
    return found


if __name__ == "__main__":
    import os

    import django

    os.environ["DJANGO_SETTINGS_MODULE"] = "tests.support.settings"
    django.setup()
    print(json.dumps(figures()))
