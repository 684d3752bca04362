from typing import Annotated

from pydantic import Field

from agents.runs.calls.results import HANDED_OFF
from agents.runs.models import MessageRole, Run
from agents.runs.state.tree import current_tree
from agents.runs.tools import agent_to_prompt
from chats.actions import set_agent
from chats.models import CHAT
from toolsets.contract import CallContext, EndTurn, ToolError
from toolsets.functions import FunctionToolset

MAX_HANDOFFS = 8

system = FunctionToolset("system", trusted=True, acts=False, targets=(), stays_inside=True)


@system.tool(safe_to_repeat=True)
async def switch_to_agent(
    agent_id: str,
    prompt: Annotated[str, Field(description="What that agent should do. It also sees the whole conversation.")],
    context: CallContext,
) -> EndTurn:
    """Hand this chat to another agent, and end your turn."""

    def apply() -> None:
        tree = current_tree()
        run, chat = tree.get(Run, context.run_id), tree.home
        if run.parent_id or chat.kind != CHAT:
            raise ToolError("Only a chat can be handed off. A session or a subagent has no chat of its own.")
        if run.stop_reason == HANDED_OFF:
            raise ToolError(f"The chat has already been handed to {chat.agent_id}.")
        if chat.handoffs >= MAX_HANDOFFS:
            raise ToolError(f"The chat has been handed off {MAX_HANDOFFS} times since the user wrote. Answer them.")
        set_agent(tree, agent_to_prompt(tree, agent_id, prompt))
        chat.handoffs += 1
        chat.asked_seq = tree.append(chat, MessageRole.USER, prompt, agent=run.agent_name, run_id=run.id).seq

    return EndTurn(f"The chat is handed to {agent_id}.", apply)
