"""Fills the record from the calls that are stored."""

from functools import cache
from itertools import islice

from django.db import migrations

from primer_site.core.text import search_text
from toolsets import registry
from toolsets.guard.marks import acts_by_name, default_marks

UNSETTLED = ("pending", "parked", "started")


def fill(apps, schema_editor):
    calls, items = (apps.get_model("runs", name).objects for name in ("ToolCall", "InboxItem"))
    record = apps.get_model("record", "RecordedCall")
    usernames = dict(apps.get_model("core", "User").objects.values_list("id", "username"))

    @cache
    def acts(tool_id):
        toolset, _, name = tool_id.partition("__")
        marks = apps.get_model("toolsets", "ToolMark").objects.filter(toolset=toolset, tool=name)
        listed = apps.get_model("toolsets", "McpTool").objects.filter(id=tool_id)
        in_code = [default_marks(tool).acts] if (tool := registry.find(tool_id)) else []
        said = [*marks.values_list("acts", flat=True), *listed.values_list("acts", flat=True), *in_code]
        return next((each for each in said if each is not None), acts_by_name(name))

    def row_of(call, approvals):
        user, agent = usernames[call.run.user_id], call.run.chain[-1] if call.run.chain else ""
        last = approvals[-1] if approvals else None
        return record(
            id=call.id,
            at=call.created_at,
            user=user,
            agent=agent,
            run=call.run_id,
            tool=call.tool,
            status=call.status,
            for_operators=bool(last and last.for_operators),
            decided_by=[last.decided_by] if last and last.decided_by else [],
            decisions=[decision for item in approvals for decision in item.decisions],
            requesters=[usernames[each] for each in call.run.home.requesters],
            reason=calls.values_list("result", flat=True).get(id=call.id)
            if call.status in ("denied", "unknown")
            else "",
            arguments=call.arguments,
            asked_arguments=call.asked_arguments,
            search_text=search_text(call.tool, agent, user, call.arguments, call.asked_arguments),
        )

    ids = iter(list(calls.exclude(run__kind="replay").values_list("id", flat=True)))
    while batch := list(islice(ids, 200)):
        asked = list(items.filter(call__in=batch, kind="approval").order_by("created_at"))
        rows = []
        for call in calls.filter(id__in=batch).select_related("run__home").defer("result", "images", "run__output"):
            approvals = [item for item in asked if item.call_id == call.id]
            if approvals or call.status == "denied" or acts(call.tool):
                rows.append(row_of(call, approvals))
        record.objects.bulk_create(rows)
        calls.filter(id__in=[row.id for row in rows if row.status in UNSETTLED]).update(is_notable=True)


class Migration(migrations.Migration):
    dependencies = [("record", "0001_initial"), ("runs", "0008_fill_teams"), ("toolsets", "0004_teams")]
    run_before = [("toolsets", "0005_stored_toolsets")]
    operations = [migrations.RunPython(fill, migrations.RunPython.noop)]
