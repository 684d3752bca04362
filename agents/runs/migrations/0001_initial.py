import django.db.models.deletion
import django.utils.timezone
from django.conf import settings
from django.db import migrations, models

import primer_site.core.fields


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("agents", "0001_initial"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name="Run",
            fields=[
                ("id", models.CharField(max_length=40, primary_key=True, serialize=False)),
                ("kind", models.CharField(max_length=12)),
                ("parent_call_id", models.CharField(blank=True, max_length=40)),
                ("root_id", models.CharField(db_index=True, max_length=40)),
                ("path", models.TextField()),
                ("depth", models.PositiveIntegerField(default=0)),
                ("chain", primer_site.core.fields.JSONText(default=list)),
                ("invocations", models.PositiveIntegerField(default=0)),
                ("node_runs", models.PositiveIntegerField(default=0)),
                ("agent_name", models.CharField(blank=True, max_length=63)),
                ("label", models.CharField(blank=True, max_length=400)),
                ("start_seq", models.PositiveIntegerField(default=0)),
                (
                    "status",
                    models.CharField(
                        choices=[
                            ("queued", "Queued"),
                            ("running", "Running"),
                            ("waiting", "Waiting"),
                            ("parked", "Parked"),
                            ("completed", "Completed"),
                            ("failed", "Failed"),
                            ("cancelled", "Cancelled"),
                        ],
                        default="queued",
                        max_length=10,
                    ),
                ),
                ("open_items", models.PositiveIntegerField(default=0)),
                ("revision", models.PositiveIntegerField(default=0)),
                ("attempt", models.PositiveIntegerField(default=0)),
                ("worker", models.CharField(blank=True, max_length=40)),
                ("losses", models.PositiveIntegerField(default=0)),
                ("step_count", models.PositiveIntegerField(default=0)),
                ("call_count", models.PositiveIntegerField(default=0)),
                ("undelivered_calls", models.PositiveIntegerField(default=0)),
                ("turn_output_tokens", models.PositiveBigIntegerField(default=0)),
                ("input_tokens", models.PositiveBigIntegerField(default=0)),
                ("output_tokens", models.PositiveBigIntegerField(default=0)),
                ("usage_estimated", models.BooleanField(default=False)),
                ("output", primer_site.core.fields.JSONText(blank=True, null=True)),
                ("stop_reason", models.CharField(blank=True, max_length=30)),
                ("error_code", models.CharField(blank=True, max_length=40)),
                ("error_detail", models.TextField(blank=True)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("queued_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("ended_at", models.DateTimeField(blank=True, null=True)),
                (
                    "parent",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="children",
                        to="runs.run",
                    ),
                ),
                (
                    "user",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="+", to=settings.AUTH_USER_MODEL
                    ),
                ),
                (
                    "version",
                    models.ForeignKey(
                        blank=True,
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="agents.agentversion",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="ToolCall",
            fields=[
                ("id", models.CharField(max_length=40, primary_key=True, serialize=False)),
                ("position", models.PositiveIntegerField()),
                ("step_number", models.PositiveIntegerField()),
                ("tool", models.TextField()),
                ("arguments", primer_site.core.fields.JSONText(default=dict)),
                ("asked_arguments", primer_site.core.fields.JSONText(blank=True, null=True)),
                (
                    "status",
                    models.CharField(
                        choices=[
                            ("pending", "Pending"),
                            ("parked", "Parked"),
                            ("started", "Started"),
                            ("succeeded", "Succeeded"),
                            ("failed", "Failed"),
                            ("denied", "Denied"),
                            ("cancelled", "Cancelled"),
                            ("unknown", "Unknown"),
                        ],
                        default="pending",
                        max_length=10,
                    ),
                ),
                ("approved_as", models.CharField(blank=True, max_length=10)),
                ("wake_at", models.DateTimeField(blank=True, null=True)),
                ("result", models.TextField(blank=True)),
                ("images", primer_site.core.fields.JSONText(blank=True, null=True)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("started_at", models.DateTimeField(blank=True, null=True)),
                ("ended_at", models.DateTimeField(blank=True, null=True)),
                (
                    "run",
                    models.ForeignKey(
                        db_index=False, on_delete=django.db.models.deletion.CASCADE, related_name="calls", to="runs.run"
                    ),
                ),
            ],
            options={
                "ordering": ["position"],
            },
        ),
        migrations.CreateModel(
            name="InboxItem",
            fields=[
                ("id", models.CharField(max_length=40, primary_key=True, serialize=False)),
                (
                    "kind",
                    models.CharField(
                        choices=[("approval", "Approval"), ("question", "Question"), ("budget", "Budget")],
                        max_length=10,
                    ),
                ),
                (
                    "status",
                    models.CharField(
                        choices=[
                            ("open", "Open"),
                            ("approved", "Approved"),
                            ("rejected", "Rejected"),
                            ("answered", "Answered"),
                            ("cancelled", "Cancelled"),
                        ],
                        default="open",
                        max_length=10,
                    ),
                ),
                ("for_operators", models.BooleanField(default=True)),
                ("owner_may_settle", models.BooleanField(default=False)),
                ("chain", primer_site.core.fields.JSONText(default=list)),
                ("tool", models.TextField(blank=True)),
                ("arguments", primer_site.core.fields.JSONText(blank=True, null=True)),
                ("question", models.TextField(blank=True)),
                ("choices", primer_site.core.fields.JSONText(default=list)),
                ("policy", models.CharField(blank=True, max_length=63)),
                ("rule", models.TextField(blank=True)),
                ("why", models.TextField(blank=True)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("expires_at", models.DateTimeField(blank=True, null=True)),
                ("decided_by", models.CharField(blank=True, max_length=150)),
                ("decided_at", models.DateTimeField(blank=True, null=True)),
                ("edited_arguments", primer_site.core.fields.JSONText(blank=True, null=True)),
                ("reason", models.TextField(blank=True)),
                ("answer", models.TextField(blank=True)),
                (
                    "owner",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "run",
                    models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name="items", to="runs.run"),
                ),
                (
                    "call",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="items",
                        to="runs.toolcall",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Transcript",
            fields=[
                ("id", models.CharField(max_length=40, primary_key=True, serialize=False)),
                ("kind", models.CharField(max_length=12)),
                ("shared", models.BooleanField(default=False, help_text="Operators see it too.")),
                ("system_suffix", models.TextField(blank=True)),
                ("newest_run_id", models.CharField(blank=True, max_length=40)),
                ("last_seq", models.PositiveIntegerField(default=0)),
                ("asked_seq", models.PositiveIntegerField(default=0)),
                ("read_seq", models.PositiveIntegerField(default=0)),
                ("summary_seq", models.PositiveIntegerField(default=0)),
                ("handoffs", models.PositiveIntegerField(default=0)),
                (
                    "pinned_at",
                    models.DateTimeField(blank=True, help_text="Definitions are read as of this moment.", null=True),
                ),
                ("workspace_id", models.CharField(blank=True, max_length=63)),
                ("paused", models.BooleanField(default=False)),
                ("has_unknown_calls", models.BooleanField(default=False)),
                ("restored_run_id", models.CharField(blank=True, max_length=40)),
                ("restore_item_id", models.CharField(blank=True, max_length=40)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("updated_at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "agent",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="+",
                        to="agents.agent",
                    ),
                ),
                (
                    "owner",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
            ],
        ),
        migrations.AddField(
            model_name="run",
            name="home",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE, related_name="tree_runs", to="runs.transcript"
            ),
        ),
        migrations.AddField(
            model_name="run",
            name="transcript",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE, related_name="runs", to="runs.transcript"
            ),
        ),
        migrations.CreateModel(
            name="Message",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("seq", models.PositiveIntegerField()),
                (
                    "role",
                    models.CharField(
                        choices=[
                            ("user", "User"),
                            ("assistant", "Assistant"),
                            ("tool", "Tool"),
                            ("summary", "Summary"),
                            ("notice", "Notice"),
                        ],
                        max_length=10,
                    ),
                ),
                ("content", models.TextField(blank=True)),
                ("agent", models.CharField(blank=True, max_length=63)),
                ("run_id", models.CharField(blank=True, max_length=40)),
                ("client_id", models.CharField(blank=True, max_length=200)),
                ("attachments", primer_site.core.fields.JSONText(blank=True, null=True)),
                ("tool_calls", primer_site.core.fields.JSONText(blank=True, null=True)),
                ("tool_call_id", models.CharField(blank=True, max_length=40)),
                ("is_error", models.BooleanField(default=False)),
                ("reasoning", primer_site.core.fields.JSONText(blank=True, null=True)),
                ("saw_seq", models.PositiveIntegerField(default=0)),
                ("covers_seq", models.PositiveIntegerField(default=0)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "transcript",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="messages",
                        to="runs.transcript",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Step",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("number", models.PositiveIntegerField()),
                ("provider", models.CharField(max_length=63)),
                ("model", models.CharField(max_length=500)),
                ("message_seq", models.PositiveIntegerField(default=0)),
                ("saw_seq", models.PositiveIntegerField(default=0)),
                ("cut", primer_site.core.fields.JSONText(blank=True, null=True)),
                ("tools_left_out", primer_site.core.fields.JSONText(default=list)),
                ("max_output_tokens", models.PositiveIntegerField(blank=True, null=True)),
                ("finish", models.CharField(max_length=20)),
                ("input_tokens", models.PositiveBigIntegerField()),
                ("output_tokens", models.PositiveBigIntegerField()),
                ("usage_estimated", models.BooleanField(default=False)),
                ("started_at", models.DateTimeField()),
                ("first_token_at", models.DateTimeField(blank=True, null=True)),
                ("ended_at", models.DateTimeField()),
                (
                    "run",
                    models.ForeignKey(
                        db_index=False, on_delete=django.db.models.deletion.CASCADE, related_name="steps", to="runs.run"
                    ),
                ),
            ],
            options={
                "indexes": [
                    models.Index(fields=["run", "number"], name="runs_step_run_id_c0aa3a_idx"),
                    models.Index(fields=["ended_at"], name="runs_step_ended_a_074ba5_idx"),
                ],
                "constraints": [
                    models.UniqueConstraint(
                        condition=models.Q(("number__gt", 0)), fields=("run", "number"), name="one_step_per_number"
                    )
                ],
            },
        ),
        migrations.AddIndex(
            model_name="toolcall",
            index=models.Index(
                condition=models.Q(("wake_at__isnull", False)), fields=["wake_at"], name="sleeping_calls"
            ),
        ),
        migrations.AddIndex(
            model_name="toolcall",
            index=models.Index(fields=["created_at"], name="runs_toolca_created_88a829_idx"),
        ),
        migrations.AddConstraint(
            model_name="toolcall",
            constraint=models.UniqueConstraint(fields=("run", "position"), name="one_call_per_position"),
        ),
        migrations.AddIndex(
            model_name="inboxitem",
            index=models.Index(fields=["status", "created_at"], name="runs_inboxi_status_0eebd4_idx"),
        ),
        migrations.AddIndex(
            model_name="inboxitem",
            index=models.Index(fields=["owner", "status"], name="runs_inboxi_owner_i_903a5d_idx"),
        ),
        migrations.AddIndex(
            model_name="inboxitem",
            index=models.Index(fields=["created_at"], name="runs_inboxi_created_8b7018_idx"),
        ),
        migrations.AddIndex(
            model_name="inboxitem",
            index=models.Index(fields=["status", "expires_at"], name="runs_inboxi_status_e6884d_idx"),
        ),
        migrations.AddConstraint(
            model_name="inboxitem",
            constraint=models.UniqueConstraint(
                condition=models.Q(("status", "open")), fields=("call",), name="one_open_item_per_call"
            ),
        ),
        migrations.AddIndex(
            model_name="transcript",
            index=models.Index(fields=["owner", "kind", "-updated_at"], name="runs_transc_owner_i_1baa7c_idx"),
        ),
        migrations.AddIndex(
            model_name="run",
            index=models.Index(fields=["status", "queued_at"], name="runs_run_status_7e41a6_idx"),
        ),
        migrations.AddIndex(
            model_name="run",
            index=models.Index(fields=["agent_name", "-created_at"], name="runs_run_agent_n_be7958_idx"),
        ),
        migrations.AddIndex(
            model_name="run",
            index=models.Index(fields=["-created_at"], name="newest_runs"),
        ),
        migrations.AddIndex(
            model_name="run",
            index=models.Index(
                condition=models.Q(("parent", None)), fields=["user", "-created_at"], name="root_runs_of_user"
            ),
        ),
        migrations.AddConstraint(
            model_name="run",
            constraint=models.UniqueConstraint(
                condition=models.Q(("status__in", ("queued", "running", "waiting"))),
                fields=("transcript",),
                name="one_live_run",
            ),
        ),
        migrations.AddConstraint(
            model_name="run",
            constraint=models.CheckConstraint(
                condition=models.Q(("status", "parked"), _negated=True), name="parked_is_never_stored"
            ),
        ),
        migrations.AddConstraint(
            model_name="message",
            constraint=models.UniqueConstraint(fields=("transcript", "seq"), name="one_message_per_seq"),
        ),
        migrations.AddConstraint(
            model_name="message",
            constraint=models.UniqueConstraint(
                condition=models.Q(("client_id", ""), _negated=True),
                fields=("transcript", "client_id"),
                name="one_message_per_client_id",
            ),
        ),
    ]
