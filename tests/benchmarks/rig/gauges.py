"""What the processes of a stack are using."""

import statistics
import time

import psutil


def cpu_seconds(*processes):
    parents = [psutil.Process(process.pid) for process in processes]
    return sum(sum(each.cpu_times()[:4]) for parent in parents for each in (parent, *parent.children()))


def megabytes(process):
    return psutil.Process(process.pid).memory_info().rss / 10**6


def threads(process):
    return psutil.Process(process.pid).num_threads()


def connections(stack):
    [(count,)] = stack.postgres.query("SELECT count(*) - 1 FROM pg_stat_activity WHERE backend_type = 'client backend'")
    return count


def median_ms(actions):
    """Each action sends one request."""
    seconds = []
    for action in actions:
        began = time.perf_counter()
        response = action()
        seconds.append(time.perf_counter() - began)
        assert response.status_code == 200, (response.url, response.status_code)
    return statistics.median(seconds) * 1000
