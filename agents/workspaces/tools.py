import asyncio
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from typing import Annotated

from django.db import DatabaseError, InterfaceError, OperationalError
from django.template.defaultfilters import pluralize
from pydantic import Field

from agents.runs.models import Run, Transcript
from agents.workspaces import command_changes, files, searching, writing
from agents.workspaces.command_quota import Allowance
from agents.workspaces.commands import run_command
from agents.workspaces.conversations import own_workspace, owns_workspace
from agents.workspaces.excerpts import excerpt, listing
from agents.workspaces.models import Workspace
from agents.workspaces.paths import FileError
from agents.workspaces.reports import report
from agents.workspaces.texts import as_utf8
from primer_site.core.api.errors import outage_behind
from primer_site.core.errors import Refusal
from primer_site.core.runtime.event_loop import db, spawn
from toolsets.contract import ANY_CALL, CallContext, Result, Tool, ToolError
from toolsets.functions import FunctionToolset

DEFAULT_TIMEOUT_SECONDS = 120
MAX_TIMEOUT_SECONDS = 3600
# Linux takes 128 KB in one argument.
MAX_COMMAND_BYTES = 100_000

FilePath = Annotated[str, Field(description="Relative to the top of the workspace, such as src/app.py.")]
AnyPath = Annotated[str | None, Field(description="Relative to the top of the workspace. The top if left out.")]


class WorkspaceToolset(FunctionToolset):
    def tools_for(self, context: CallContext) -> Sequence[Tool]:
        """A command can send data anywhere only if its workspace has a network."""
        if context.workspace_id and Workspace.objects.filter(pk=context.workspace_id, network_allowed=True).exists():
            return self.tools()
        return [tool if tool.stays_inside else replace(tool, stays_inside=True, targets=()) for tool in self.tools()]


toolset = WorkspaceToolset("workspace", acts=False, targets=(), stays_inside=True)


def _workspace_of(context: CallContext) -> Workspace:
    if not context.workspace_id:
        home = Transcript.objects.filter(id__in=Run.objects.filter(id=context.run_id).values("home")).first()
        if home and owns_workspace(home):
            return own_workspace(home.id)
        raise ToolError("There is no workspace here. These tools work only in a session that has one, or a chat.")
    if workspace := Workspace.objects.filter(pk=context.workspace_id).first():
        return workspace
    raise ToolError(f"The workspace {context.workspace_id} has been deleted.")


@contextmanager
def _refusals_as_tool_errors() -> Iterator[None]:
    try:
        yield
    except Refusal as refusal:
        raise ToolError(refusal.detail) from None
    except (OperationalError, InterfaceError, OSError) as error:
        if outage := outage_behind(error):
            raise ToolError(f"It failed, and nothing was changed. {outage[2]}") from None
        raise


@contextmanager
def _working_in(context: CallContext) -> Iterator[Workspace]:
    with _refusals_as_tool_errors():
        yield _workspace_of(context)


@toolset.tool(in_order=True, safe_to_repeat=True)
def ls(context: CallContext, path: AnyPath = None) -> str:
    """List one folder of the workspace. Folders end in a slash."""
    with _working_in(context) as workspace:
        top = files.describe(workspace.folder(), path or "")
        entries = files.list_folder(workspace.folder(), top.path) if top.kind == "folder" else [top]
    return listing(map(_line_for, entries), when_empty="[The folder is empty.]", for_more="Use glob to find the rest.")


def _line_for(entry: files.Entry) -> str:
    if entry.kind == "folder":
        return f"{entry.name}/"
    return f"{entry.name} ({f'{entry.size} byte{pluralize(entry.size)}' if entry.kind == 'file' else entry.kind})"


@toolset.tool(in_order=True, safe_to_repeat=True)
def read(
    context: CallContext,
    path: FilePath,
    start_line: Annotated[int, Field(ge=1, description="The first line to read.")] = 1,
    offset: Annotated[int, Field(ge=0, description="Bytes to skip, as the note on a cut result says.")] = 0,
) -> str:
    """Read a file of the workspace: text, PDF, Word, Excel or PowerPoint. A cut result says how to read on."""
    with _working_in(context) as workspace, files.open_file(workspace.folder(), path) as file:
        return excerpt(as_utf8(path, file), offset, start_line)


@toolset.tool(in_order=True, acts=True, trusted=True)
def write(context: CallContext, path: FilePath, content: str) -> str:
    """Create a file in the workspace, or replace all that it holds. Missing folders are made."""
    with _working_in(context) as workspace:
        change = writing.write_file(workspace, path, data := content.encode(), context)
    return f"Wrote {len(data)} byte{pluralize(len(data))} to {change.path}."


@toolset.tool(in_order=True, acts=True, trusted=True)
def edit(
    context: CallContext,
    path: FilePath,
    old: Annotated[str, Field(min_length=1, description="The exact text to replace. It must occur exactly once.")],
    new: Annotated[str, Field(description="The text to put in its place.")],
    replace_all: Annotated[bool, Field(description="Replace every occurrence instead.")] = False,
) -> str:
    """Replace a piece of text in a file of the workspace, and leave the rest as it is."""
    with _working_in(context) as workspace:
        change = writing.edit_file(workspace, path, old, new, replace_all, context)
    return f"Edited {change.path}" + (f": +{change.added} -{change.removed} lines." if change.lines else ".")


@toolset.tool(in_order=True, safe_to_repeat=True)
def glob(
    context: CallContext,
    pattern: Annotated[str, Field(min_length=1, max_length=1000, description="Such as **/*.py or docs/*.{md,txt}.")],
) -> str:
    """Find files of the workspace by name. * stays in one folder, and **/ goes through any number of them."""
    with _working_in(context) as workspace:
        found = searching.find_by_name(workspace.folder(), pattern)
        return listing(found, when_empty="[No files match.]", for_more="Use a narrower pattern to see the rest.")


@toolset.tool(in_order=True, safe_to_repeat=True)
def grep(
    context: CallContext,
    pattern: Annotated[
        str, Field(min_length=1, max_length=1000, description="A regular expression. Start with (?i) to ignore case.")
    ],
    path: AnyPath = None,
) -> str:
    """Search the text files and documents of the workspace. Each matching line comes as path:line:text."""
    with _working_in(context) as workspace:
        found = searching.find_by_content(workspace.folder(), pattern, path or "")
        return listing(found, when_empty="[No matches.]", for_more="Use a narrower pattern or path to see the rest.")


@toolset.tool(name="exec", in_order=True, acts=True, targets=[ANY_CALL], stays_inside=False)
async def execute(
    context: CallContext,
    command: Annotated[str, Field(min_length=1, description="A bash command or script.")],
    timeout_seconds: Annotated[
        float | None, Field(gt=0, le=MAX_TIMEOUT_SECONDS, description=f"{DEFAULT_TIMEOUT_SECONDS} if left out.")
    ] = None,
) -> Result:
    """Run a shell command at the top of the workspace (/workspace), and get its output and exit code.

    It runs in a sandbox, usually without network. Only files in the workspace last: variables, /tmp and background
    processes end with the command. python3 usually has pandas, matplotlib and openpyxl. In a chat, the user sees the
    files that you save in the workspace, such as charts and workbooks, under your answer.
    """
    workspace = await db(_workspace_of, context)
    if len(command.encode()) > MAX_COMMAND_BYTES:
        raise ToolError(f"A command may have at most {MAX_COMMAND_BYTES:,} bytes. Write it to a file, and run that.")
    if "\0" in command:
        raise ToolError("A command cannot hold a NUL character.")
    with _refusals_as_tool_errors():
        allowance = await Allowance.of(workspace)
    sandbox = allowance.folder, workspace.network_allowed, timeout_seconds or DEFAULT_TIMEOUT_SECONDS
    # Measuring a large workspace takes long enough for the run to have passed to another worker.
    await context.confirm()
    try:
        ending = await run_command(command, *sandbox, allowance.max_file_bytes, allowance.until_passed)
    finally:
        # Also after Stop, which must not be a way past the quota.
        quota_note, room = await asyncio.shield(spawn(allowance.settle()))
    # The command has run, so its result must reach the model even if this fails.
    with suppress(FileError, DatabaseError, InterfaceError):
        before, after = allowance.before.stamps, await asyncio.to_thread(command_changes.stamps_in, allowance.folder)
        if before != after:
            await db(command_changes.record_command, workspace, before, after, allowance.began_at, context)
    return await asyncio.to_thread(report, ending, allowance, quota_note, room)
