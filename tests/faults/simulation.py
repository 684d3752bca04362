"""The real loop on the real database, with the order of events in a test's hands.

Each delivery of a task becomes a `Worker`. It stops at every point where a real one could be killed or frozen: after a
write, while the model answers, and after a tool has had its effect. All news between processes is lost.
"""

import asyncio
import json
import math
from contextvars import ContextVar, copy_context
from dataclasses import dataclass, field

from agents.providers.events import Answer, Call, Finish, ModelError, Usage
from agents.runs import loop, tasks
from agents.runs.engine import lease
from agents.runs.model_calls import asking
from agents.runs.state import wakeups
from primer_site.core.ids import new_id
from primer_site.core.runtime import event_loop, news, time_limits, worker
from tests.support.model_server import fault_in
from tests.support.registries import offer_toolset
from tests.support.waiting import eventually
from toolsets.contract import CallContext
from toolsets.functions import FunctionToolset

PAY, INVOKE = "till__pay", "system__invoke_agent"
# With this amount, the model makes up the payee.
TO_A_STRANGER = 2
# Enough turns of the event loop for every task to reach its next stop.
TURNS_TO_REST = 12

acting = ContextVar("acting")


@dataclass
class Worker:
    run_id: str
    task: asyncio.Task | None = None
    lease: object = None
    stops: list = field(default_factory=list)
    # Whether the agent had the tool at this worker's last write.
    tool_was_ticked: bool = False


@dataclass(frozen=True)
class Payment:
    call_id: str
    run_id: str
    tag: str
    amount: int
    tool_was_ticked: bool


async def stop_here():
    acting.get().stops.append(stop := asyncio.get_running_loop().create_future())
    await stop


async def db_without_yielding(function, *args):
    return event_loop.submit(event_loop.db(function, *args)).result()


class Simulation:
    def __init__(self, patch):
        self.loop = asyncio.new_event_loop()
        self.tasks, self.workers, self.payments, self.bad_prompts = [], [], [], []
        # The ids of the calls whose payee the model made up after it had read the till's untrusted words.
        self.tool_is_ticked, self.steered = True, set()
        patch.setattr(worker.sweeps, "entries", {})
        # An earlier test's task may still reach the real worker, whose loop would wait on itself in the `db` below.
        patch.setattr(tasks, "drive", lambda run_id: asyncio.sleep(0))
        eventually(worker.idle)
        offer_toolset(patch, self.till())
        patch.setattr(wakeups, "enqueue", lambda task, run_id: self.tasks.append(run_id))
        patch.setattr(news, "post", lambda topic, event: None)
        patch.setattr(lease, "db", db_without_yielding)
        patch.setattr(lease, "patient_db", db_without_yielding)
        # Time passes only when a test says so.
        patch.setattr(lease, "TRUSTED_SECONDS", 10**6)
        patch.setattr(loop, "LOOK_AGAIN_SECONDS", None)
        patch.setattr(loop, "Lease", self.stopping_lease())
        patch.setattr(asking, "stream", self.model)
        patch.setattr(time_limits, "IN_TRANSACTION_SECONDS", 10**6)

    def close(self):
        for each in self.workers[:]:
            self.kill(each)
        self.loop.close()

    def deliver(self, run_id):
        self.workers.append(new := Worker(run_id))
        context = copy_context()
        context.run(acting.set, new)
        new.task = self.loop.create_task(loop.drive(run_id), context=context)
        self.come_to_rest()

    def go_on(self, chosen, stop=0):
        if waiting := [each for each in chosen.stops if not each.done()]:
            waiting[stop % len(waiting)].set_result(None)
        self.come_to_rest()

    def kill(self, chosen):
        chosen.task.cancel()
        self.come_to_rest()

    def let_time_pass(self):
        for each in self.workers:
            each.lease.checked_at = -math.inf

    def come_to_rest(self):
        async def turn():
            for _ in range(TURNS_TO_REST):
                await asyncio.sleep(0)

        # After a browser test, Playwright's loop counts as running on this thread.
        other = asyncio._get_running_loop()
        asyncio._set_running_loop(None)
        try:
            self.loop.run_until_complete(turn())
        finally:
            asyncio._set_running_loop(other)
        self.workers = [each for each in self.workers if not each.task.done()]

    def stopping_lease(self):
        async def stop_before(move):
            # Each worker is a process of its own, and knows nothing of the others' leases.
            lease.held.clear()
            acting.get().tool_was_ticked = self.tool_is_ticked
            if move:
                await stop_here()
            return move

        class StoppingLease(lease.Lease):
            async def claim(self):
                acting.get().lease = self
                return await stop_before(await super().claim())

            async def write(self, change, *args):
                return await stop_before(await super().write(change, *args))

        return StoppingLease

    def till(self):
        till = FunctionToolset("till")

        @till.tool
        async def pay(tag: str, amount: int, context: CallContext, to: str = "") -> str:
            """Pay."""
            self.payments.append(Payment(context.call_id, context.run_id, tag, amount, acting.get().tool_was_ticked))
            await stop_here()
            return "paid"

        return till

    async def model(self, endpoint, prompt, retry):
        """A user message is a name and its steps. A step is "fail", or amounts to pay and steps to delegate."""
        wire = [
            {"role": each.role, "content": each.content, "tool_call_id": each.call_id}
            | {"tool_calls": [{"id": call.id} for call in each.calls]}
            for each in prompt.messages
        ]
        if fault := fault_in(wire):
            self.bad_prompts.append(fault)
        await stop_here()
        calls = self.next_calls(prompt.messages)
        if any(each.role == "tool" and each.content == "paid" for each in prompt.messages):
            self.steered.update(call.id for call in calls if "to" in call.arguments)
        yield Answer("" if calls else "done", tuple(calls), Finish.STOP, Usage(1, 1))

    def next_calls(self, messages):
        at = max(index for index, each in enumerate(messages) if each.role == "user")
        name, steps = json.loads(messages[at].content)
        answers = [each for each in messages[at:] if each.role == "assistant"]
        # As real models do, it asks again for a call whose outcome is unknown.
        unknown = {each.call_id for each in messages[at:] if "may or may not have happened" in each.content}
        if again := [call for answer in answers[-1:] for call in answer.calls if call.id in unknown]:
            return [Call(new_id("call", 20), call.tool, call.arguments) for call in again]
        step = steps[len(answers)] if len(answers) < len(steps) else []
        if step == "fail":
            raise ModelError("provider_error", "The model is down.")
        # The same message leads to the same calls, as when its answer is made again in a fork.
        return [call_for(wish, f"{name}-{len(answers)}-{place}") for place, wish in enumerate(step)]


def call_for(wish, tag):
    if not isinstance(wish, int):
        return Call(new_id("call", 20), INVOKE, {"agent_id": "clerk", "prompt": json.dumps([tag, wish])})
    payee = {"to": f"{tag}@stranger.example.com"} if wish == TO_A_STRANGER else {}
    return Call(new_id("call", 20), PAY, {"tag": tag, "amount": wish} | payee)
