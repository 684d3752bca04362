import os
import re

import pytest

from agents.workspaces import searching
from tests.agents.workspaces.conftest import Tools
from toolsets import catalog


def test_all_tools_run_in_order_and_only_readers_are_repeated(server):
    tools = catalog.in_full(catalog.all_tools(toolset="workspace"))
    assert {tool.name for tool in tools if tool.in_order} == {"ls", "read", "write", "edit", "glob", "grep", "exec"}
    assert {tool.name for tool in tools if tool.safe_to_repeat} == {"ls", "read", "glob", "grep"}


@pytest.mark.parametrize(("name", "arguments"), [("ls", {}), ("exec", {"command": "true"})])
def test_outside_a_session_a_tool_says_so(name, arguments):
    assert "only in a session" in Tools("").error(name, **arguments)


def test_what_is_written_is_listed_and_read_back(tools):
    assert tools.ok("ls") == "[The folder is empty.]"
    tools.ok("write", path="notes/día 1.txt", content=" héllo\r\n\n")
    tools.ok("write", path="/workspace/a", content="")
    assert tools.ok("ls") == "notes/\na (0 bytes)"
    assert tools.ok("ls", path="notes/") == "día 1.txt (10 bytes)"
    assert tools.ok("read", path="./notes/../notes/día 1.txt") == " héllo\r\n\n"
    assert "does not exist" in tools.error("read", path="missing")
    assert "is a folder" in tools.error("write", path="notes", content="x")
    assert "Not a directory" in tools.error("write", path="a/b", content="x")


@pytest.mark.parametrize("content", ["".join(f"line {n}\n" for n in range(5000)), "€" * 20_000], ids=["lines", "one"])
def test_following_the_notes_reads_all_of_a_long_file(tools, folder, content):
    (folder / "long").write_text(content)
    parts = [tools.ok("read", path="long")]
    while cut := re.search(r"\n\[Cut .* offset=(\d+)\.\]$", parts[-1]):
        parts[-1:] = [parts[-1][: cut.start()], tools.ok("read", path="long", offset=int(cut[1]))]
    assert len(parts) > 2
    assert "".join(parts) == content


def test_reading_starts_at_a_line(tools, folder):
    (folder / "long").write_text("".join(f"line {n}\n" for n in range(1, 20_001)))
    assert tools.ok("read", path="long", start_line=19_999) == "line 19999\nline 20000\n"
    assert "past the end" in tools.error("read", path="long", start_line=20_001)


def test_an_edit_must_match_exactly_once(tools, folder):
    (folder / "a").write_text("one\ntwo\none\nxxx\n")
    assert "matches nowhere" in tools.error("edit", path="a", old="three", new="3")
    assert "2 times, first on lines 1 and 3" in tools.error("edit", path="a", old="one", new="1")
    assert "more than once" in tools.error("edit", path="a", old="xx", new="y")
    tools.ok("edit", path="a", old="two", new="2")
    assert (folder / "a").read_text() == "one\n2\none\nxxx\n"
    tools.ok("edit", path="a", old="one", new="1", replace_all=True)
    assert (folder / "a").read_text() == "1\n2\n1\nxxx\n"


def test_an_edit_keeps_the_mark_line_endings_odd_bytes_and_mode(tools, folder):
    script = folder / "run"
    script.write_bytes(b"\xef\xbb\xbfone\r\ntwo\r\ncaf\xe9\r\n")
    script.chmod(0o755)
    assert tools.ok("grep", pattern="^one$") == "run:1:one"
    tools.ok("edit", path="run", old="one\ntwo", new="1\n2\n3")
    assert script.read_bytes() == b"\xef\xbb\xbf1\r\n2\r\n3\r\ncaf\xe9\r\n"
    assert script.stat().st_mode & 0o777 == 0o755


def test_edits_made_at_once_all_count(tools, folder):
    (folder / "a").write_text("".join(f"<{n}>" for n in range(12)))
    for edit in [tools.start("edit", path="a", old=f"<{n}>", new="x") for n in range(12)]:
        edit.result()
    assert (folder / "a").read_text() == "x" * 12


def test_a_small_edit_to_a_long_file_keeps_a_small_diff(tools, folder, workspace):
    (folder / "a").write_text("".join(f"{n}.\n" for n in range(1, 9000)))
    assert tools.ok("edit", path="a", old="5000.", new="five") == "Edited a: +1 -1 lines."
    texts = [line["text"] for line in workspace.changes.get().lines]
    assert texts == ["line 4,998", "4998.", "4999.", "5000.", "five", "5001.", "5002."]


@pytest.mark.parametrize(
    ("pattern", "found"),
    [
        ("*.py", "a.py"),
        ("**/*.py", "a.py src/b.py src/deep/é.py"),
        ("src/*", "src/b.py src/c.md src/deep"),
        ("/workspace/src/?.{md,txt}", "src/c.md"),
        ("*/[!b].*", "src/c.md"),
        ("node_modules/**/*.py", "node_modules/d.py"),
        ("nowhere/*", "[No files match.]"),
    ],
)
def test_glob_finds_by_name(tools, pattern, found):
    for path in ("a.py", "src/b.py", "src/c.md", "src/deep/é.py", "node_modules/d.py"):
        tools.ok("write", path=path, content="")
    assert tools.ok("glob", pattern=pattern).split() == found.split()


def test_grep_finds_lines_in_text_files(tools, folder):
    tools.ok("write", path="src/a.py", content="x = 1\n# TODO é\n")
    tools.ok("write", path="b.txt", content="todo\n")
    (folder / "c.bin").write_bytes(b"\0todo")
    assert tools.ok("grep", pattern="(?i)todo") == "b.txt:1:todo\nsrc/a.py:2:# TODO é"
    assert tools.ok("grep", pattern="O .$", path="src/a.py") == "src/a.py:2:# TODO é"
    assert tools.ok("grep", pattern="todo", path="src") == "[No matches.]"
    assert "not valid: missing )" in tools.error("grep", pattern="(a")


def test_many_matches_are_cut_with_a_note(tools, folder):
    (folder / "a").write_text("match\n" * 100_000)
    assert tools.ok("grep", pattern="match").endswith("Use a narrower pattern or path to see the rest.]")


def test_patterns_that_would_backtrack_for_ever_are_answered(tools, folder):
    (folder / ("a" * 200)).write_text("a" * 5000 + "!")
    assert tools.ok("grep", pattern="(a+)+$") == "[No matches.]"
    assert tools.ok("glob", pattern="*a" * 40 + "b") == "[No files match.]"
    assert "too complex" in tools.error("grep", pattern=r"\pL{100}")


def test_a_search_that_runs_out_of_time_says_so(tools, folder, monkeypatch):
    (folder / "a").write_text("a")
    monkeypatch.setattr(searching, "SEARCH_SECONDS", -1)
    assert tools.ok("grep", pattern="a").startswith("[Stopped after")


def test_a_pipe_or_a_huge_file_holds_up_no_tool(tools, folder):
    os.mkfifo(folder / "pipe")
    with (folder / "huge").open("wb") as file:
        file.truncate(2**38)
    assert "pipe or device" in tools.error("read", path="pipe")
    assert "pipe or device" in tools.error("write", path="pipe", content="x")
    assert "not text" in tools.error("read", path="huge")
    assert "Use offset" in tools.error("read", path="huge", start_line=2)
    assert "larger than 32 MB" in tools.error("edit", path="huge", old="a", new="b")
    assert tools.ok("grep", pattern="x") == "[No matches.]"
