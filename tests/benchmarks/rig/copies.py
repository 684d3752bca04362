"""Growing a database quickly, by copying the rows that real runs wrote."""

CONVERSATIONS = [
    "runs_transcript",
    "runs_run",
    "runs_message",
    "runs_step",
    "runs_toolcall",
    "runs_inboxitem",
    "chats_chat",
    "agent_sessions_session",
]
GENERATED_ID = r"([a-z]+-[0-9a-f]{20}|^[A-Za-z0-9]{9}$|(?<=\"id\": \")[A-Za-z0-9]{9})"
COLUMNS = """
    SELECT column_name, data_type, character_maximum_length FROM information_schema.columns
    WHERE table_name = %s AND is_identity = 'NO'
"""


def multiply_conversations(postgres, times):
    """Each copy is a minute older than the one before it."""
    statements = []
    for table in CONVERSATIONS:
        columns = postgres.query(COLUMNS, table)
        names = ", ".join(f'"{name}"' for name, *_ in columns)
        values = ", ".join(_copied(*column) for column in columns)
        statements.append(f"INSERT INTO {table} ({names}) SELECT {values} FROM {table}, generate_series(2, {times}) n")
    postgres.query("; ".join(statements))
    postgres.query("VACUUM ANALYZE")


def _copied(name, kind, length):
    if kind.startswith("timestamp"):
        return f"\"{name}\" - n * interval '1 minute'"
    if length == 40 or name in ("path", "tool_calls"):
        return f"regexp_replace(\"{name}\", '{GENERATED_ID}', '\\1-' || n, 'g')"
    return f'"{name}"'


def lengthen_chat(postgres, chat_id, messages):
    """Repeat the chat's first question and answer until it has that many messages."""
    columns = [name for name, *_ in postgres.query(COLUMNS, "runs_message")]
    values = ", ".join({"seq": "n", "saw_seq": "n - 1"}.get(name, f'"{name}"') for name in columns)
    postgres.query(
        f"INSERT INTO runs_message ({', '.join(columns)}) SELECT {values} FROM runs_message, generate_series(3, %s) n "
        "WHERE transcript_id = %s AND seq = 2 - mod(n, 2)",
        messages,
        chat_id,
    )
    postgres.query("UPDATE runs_transcript SET last_seq = %s WHERE id = %s", messages, chat_id)
