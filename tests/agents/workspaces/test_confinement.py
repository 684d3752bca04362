import os
import threading

import pytest

CALLS = [("read", {}), ("ls", {}), ("write", {"content": "x"}), ("edit", {"old": "top", "new": "x"})]


@pytest.mark.parametrize("way", ["absolute", "dots", "file link", "folder link", "relative link", "dangling link"])
def test_no_path_or_link_leads_outside(tools, folder, outside, way):
    private = outside / "private.txt"
    (folder / "file").symlink_to(private)
    (folder / "folder").symlink_to(outside)
    (folder / "relative").symlink_to(os.path.relpath(private, folder))
    (folder / "dangling").symlink_to(outside / "new.txt")
    paths = {"absolute": str(private), "dots": os.path.relpath(private, folder), "folder link": "folder/private.txt"}
    path = paths.get(way, way.split()[0])
    for name, arguments in [*CALLS, ("grep", {"pattern": "secret"})]:
        assert "leads outside" in tools.error(name, path=path, **arguments)
    assert "leads outside" in tools.error("glob", pattern=f"{path}/*")
    assert tools.ok("grep", pattern="secret") == "[No matches.]"
    assert tools.ok("glob", pattern="**/*.txt") == "[No files match.]"


def test_links_that_stay_inside_are_followed(tools, folder):
    tools.ok("write", path="real/a", content="one")
    (folder / "real/absolute").symlink_to("/workspace/real/a")
    (folder / "relative").symlink_to("real")
    tools.ok("edit", path="relative/absolute", old="one", new="two")
    assert (folder / "real/a").read_text() == "two"


@pytest.mark.parametrize(
    ("path", "cause"), [("loop", "symbolic links"), ("a\0", "NUL"), ("a/" * 50 + "a", "deep"), ("a" * 300, "too long")]
)
def test_an_impossible_path_is_refused_with_its_cause(tools, folder, path, cause):
    (folder / "loop").symlink_to("loop")
    assert cause in tools.error("write", path=path, content="x")


def test_a_link_swapped_in_meanwhile_is_not_followed(tools, folder, outside):
    (folder / "plain").mkdir()
    (folder / "plain/private.txt").write_text("top shelf")
    (folder / "link").symlink_to(outside)
    done = threading.Event()

    def swap():
        while not done.is_set():
            for name in ("plain", "link"):
                (folder / name).rename(folder / "swapped")
                (folder / "swapped").rename(folder / name)

    swapper = threading.Thread(target=swap)
    swapper.start()
    try:
        for _ in range(100):
            assert "secret" not in tools.call("read", path="swapped/private.txt").text
            tools.call("edit", path="swapped/private.txt", old="secret", new="changed")
    finally:
        done.set()
        swapper.join()
