"""Running one call that has passed the gate."""

import logging
from dataclasses import replace
from typing import Any

from primer_site.core.text import storable
from toolsets.contract import CallContext, Outcome, Result, Tool, ToolError, Toolset

logger = logging.getLogger(__name__)


async def call_tool(toolset: Toolset, tool: Tool, arguments: dict[str, Any], context: CallContext) -> Outcome:
    """Whatever goes wrong in a tool becomes an outcome. Only cancellation is raised."""
    try:
        outcome = await toolset.call(tool.name, arguments, context)
    except ToolError as error:
        outcome = Result(str(error), is_error=True)
    except (Exception, SystemExit) as error:
        logger.exception("The tool %s raised", tool.id)
        outcome = Result(f"The tool failed with {type(error).__name__}: {error}", is_error=True)
    return replace(outcome, text=storable(outcome.text)) if isinstance(outcome, Result) else outcome
