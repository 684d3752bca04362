from datetime import datetime
from typing import Annotated
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from pydantic import Field

from toolsets.contract import ToolError
from toolsets.functions import FunctionToolset

system = FunctionToolset("system", trusted=True, acts=False, targets=(), stays_inside=True)


@system.tool(safe_to_repeat=True)
async def current_time(
    timezone: Annotated[str | None, Field(description="An IANA name, such as Europe/Paris. UTC if left out.")] = None,
) -> dict[str, str]:
    """Get the current date and time."""
    try:
        zone = ZoneInfo((timezone or "").strip() or "UTC")
    except (ZoneInfoNotFoundError, ValueError, OSError) as error:
        raise ToolError(f"Unknown timezone {timezone!r}. Use an IANA name, such as Europe/Paris.") from error
    now = datetime.now(zone)
    return {"time": now.isoformat(timespec="seconds"), "weekday": now.strftime("%A"), "timezone": zone.key}
