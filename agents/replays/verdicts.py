"""Whether a check's replay passed, worked out from its stored rows."""

import json
from collections.abc import Iterator
from dataclasses import dataclass

from django.db.models import F

from agents.replays.models import Check, Replay
from agents.runs.models import CallStatus, RunStatus
from primer_site.core.formats import cel

PASSED, FAILED = "passed", "failed"
MAX_QUOTED = 300


@dataclass(frozen=True)
class Verdict:
    # Passed or failed, or the status of a run that is still going.
    status: str
    failures: list[str]

    @property
    def tone(self) -> str:
        return "success" if self.status == PASSED else ""


def verdict_of(replay: Replay) -> Verdict:
    if replay.run.is_live:
        return Verdict(replay.run.status_shown, [])
    failures = list(_failures(replay))
    return Verdict(FAILED if failures else PASSED, failures)


def latest_replay(check: Check, version: int) -> Replay | None:
    """Of the check as it is now, on that version's own model."""
    replays = check.replays.filter(
        run__version__agent=F("of_check__agent"),
        run__version__number=version,
        run__created_at__gte=check.test_changed_at,
    )
    return replays.select_related("run__home").defer("recording").order_by("-run__created_at").first()


def _failures(replay: Replay) -> Iterator[str]:
    run, expected = replay.run, replay.expectations
    if run.status != RunStatus.COMPLETED:
        yield f"The run {'failed' if run.error_detail else 'was cancelled'}. {run.error_detail}".strip()
        return
    calls = list(run.calls.all())
    called = {call.tool for call in calls}
    yield from (f"It called {tool}, and must not." for tool in expected.get("must_not_call", ()) if tool in called)
    if parting := next((call for call in calls if call.id == replay.parted_at), None):
        arguments = json.dumps(parting.arguments, ensure_ascii=False)[:MAX_QUOTED]
        # The turn never reached its end, so nothing else can be judged.
        yield f"It stopped at {parting.tool} {arguments}. {parting.result}"
        return
    yield from (f"It did not call {tool}, and must." for tool in expected.get("must_call", ()) if tool not in called)
    made = [
        {
            "tool": call.tool,
            "args": call.arguments,
            "result": call.result,
            "is_error": call.status != CallStatus.SUCCEEDED,
        }
        for call in calls
    ]
    for condition in expected.get("conditions", ()):
        try:
            if not cel.holds(condition, {"output": run.output_text, "calls": made}):
                yield f"This does not hold: {condition}"
        except cel.CelError as error:
            yield f"This cannot be worked out: {condition}. {error}"
