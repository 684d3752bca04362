"""Built-in tools that need their run. Each only reads or describes a wait, so it is harmless to make one again."""

from datetime import timedelta
from typing import Annotated

from django.conf import settings
from django.utils import timezone
from pydantic import Field

from agents.models import Agent
from agents.runs import limits
from agents.runs.engine.lifecycle import side_transcript, start_turn
from agents.runs.models import ItemKind, MessageRole, Run, ToolCall
from agents.runs.state.inbox_items import open_item
from agents.runs.state.tree import Tree, current_tree
from primer_site.core import access
from primer_site.core.runtime.event_loop import patient_db
from toolsets.contract import SEPARATOR, CallContext, Outcome, ToolError, Wait
from toolsets.functions import FunctionToolset
from toolsets.servers import calling

system = FunctionToolset("system", trusted=True, acts=False, targets=(), stays_inside=True)

Choice = Annotated[str, Field(min_length=1, max_length=limits.MAX_CHOICE_LENGTH)]


@system.tool(safe_to_repeat=True)
async def ask_user(
    question: Annotated[str, Field(min_length=1, max_length=limits.MAX_QUESTION_LENGTH)],
    context: CallContext,
    choices: Annotated[
        list[Choice] | None, Field(description="Answers to offer as buttons.", max_length=limits.MAX_CHOICES)
    ] = None,
) -> Wait:
    """Ask the user a question, and wait for the answer."""

    def begin() -> None:
        tree = current_tree()
        open_item(
            tree,
            tree.get(Run, context.run_id),
            ItemKind.QUESTION,
            tree.get(ToolCall, context.call_id),
            question=question,
            choices=choices or [],
            for_operators=tree.home.shared,
            owner_may_settle=True,
        )

    return Wait(begin)


@system.tool(safe_to_repeat=True)
async def sleep(seconds: Annotated[float, Field(ge=0, le=limits.MAX_SLEEP_SECONDS)], context: CallContext) -> Wait:
    """Wait for a time, from seconds to days, and then go on."""

    def begin() -> None:
        current_tree().get(ToolCall, context.call_id).wake_at = timezone.now() + timedelta(seconds=seconds)

    return Wait(begin)


@system.tool(safe_to_repeat=True)
async def invoke_agent(
    agent_id: str,
    prompt: Annotated[str, Field(description="The whole task. The agent sees nothing of this conversation.")],
    context: CallContext,
) -> Wait:
    """Run another agent once on a prompt, and get its answer."""

    def begin() -> None:
        tree = current_tree()
        parent = tree.get(Run, context.run_id)
        agent = agent_to_prompt(tree, agent_id, prompt)
        count_invocation(tree, parent)
        transcript = side_transcript(tree, "subagent", agent)
        tree.append(transcript, MessageRole.USER, prompt, agent=parent.agent_name)
        start_turn(tree, transcript, agent, parent, parent_call_id=context.call_id, depth=parent.depth + 1)

    return Wait(begin)


@system.tool(safe_to_repeat=True, trusted=False, stays_inside=False)
async def read_resource(uri: str, context: CallContext) -> Outcome:
    """Read a resource that the result of an earlier tool call linked to."""
    return await calling.read_resource(await patient_db(_toolset_linking_to, uri, context), uri, context)


def _toolset_linking_to(uri: str, context: CallContext) -> str:
    """A server may have resources that no ticked tool reaches, so only those that one has offered are read."""
    calls = ToolCall.objects.filter(run__transcript=context.transcript_id, links__isnull=False).order_by("-created_at")
    for tool_id, links in calls.values_list("tool", "links"):
        if uri in (links or ()):
            return tool_id.partition(SEPARATOR)[0]
    raise ToolError("No result in this conversation links to that resource. Give its URI exactly as the link has it.")


def agent_to_prompt(tree: Tree, agent_id: str, prompt: str) -> Agent:
    """Raises ToolError unless the run's user may have that agent answer that prompt."""
    if not prompt.strip() or len(prompt) > limits.MAX_MESSAGE_LENGTH:
        raise ToolError(f"The prompt must hold from 1 to {limits.MAX_MESSAGE_LENGTH:,} characters.")
    agent = access.restrict(Agent, tree.owner, access.USE).filter(id=agent_id).first()
    if agent is None:
        raise ToolError(f"There is no agent {agent_id} that this user may run.")
    return agent


def count_invocation(tree: Tree, parent: Run) -> None:
    """Raises ToolError if the run may not invoke one more agent or graph."""
    if parent.depth >= settings.PRIMER_MAX_INVOCATION_DEPTH:
        raise ToolError(f"The depth limit of {settings.PRIMER_MAX_INVOCATION_DEPTH} nested invocations is reached.")
    root = tree.get(Run, parent.root_id)
    if root.invocations + 1 >= settings.PRIMER_MAX_RUNS_PER_TREE:
        raise ToolError(f"The limit of {settings.PRIMER_MAX_RUNS_PER_TREE} runs in one tree is reached.")
    root.invocations += 1
