"""A script that stands between a worker and a stdio server, so that no process of the server outlives its use.

It leads the server's process group, and its stderr is a pipe that only the worker reads. When that pipe loses its
reader, as it does even after a `kill -9`, or when the server exits, it ends the whole group.
"""

import json
import os
import select
import signal
import subprocess
import sys
import threading
import time

LAUNCH_VARIABLE = "PRIMER_MCP_LAUNCH"
GRACE_SECONDS = 2


def end_group_when_worker_goes() -> None:
    pipe = select.poll()
    pipe.register(sys.stderr, select.POLLERR | select.POLLHUP)
    pipe.poll()
    os.killpg(0, signal.SIGTERM)
    time.sleep(GRACE_SECONDS)
    os.killpg(0, signal.SIGKILL)


def run(command: list[str], env: dict[str, str]) -> str:
    """Run the server to its end, and say how it ended."""
    try:
        server = subprocess.Popen(command, env=env)
    except OSError as error:
        return f"Cannot run {command[0]}: {error.strerror}."
    # Only the server may hold the protocol's pipes, or the worker would not see it close them.
    os.close(sys.stdin.fileno())
    os.close(sys.stdout.fileno())
    threading.Thread(target=end_group_when_worker_goes, daemon=True).start()
    status = server.wait()
    return f"The server exited with status {status}." if status >= 0 else f"The server was ended by signal {-status}."


if __name__ == "__main__":
    # Outlive a SIGTERM to the group, to clear up after it. Unlike SIG_IGN, a handler is not inherited.
    signal.signal(signal.SIGTERM, lambda *_: None)
    try:
        os.write(sys.stderr.fileno(), os.fsencode(f"\n{run(**json.loads(os.environ[LAUNCH_VARIABLE]))}\n"))
    finally:
        os.killpg(0, signal.SIGKILL)
