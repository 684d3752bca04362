import asyncio
import sys

import psutil
import pytest

from primer_site.core.models import Job
from primer_site.core.runtime import jobs, news
from primer_site.core.runtime.event_loop import submit
from tests.support.lab import ok
from tests.support.registries import restore_afterwards
from tests.support.waiting import eventually
from toolsets.models import StoredToolset

pytestmark = pytest.mark.usefixtures("server")


async def divide(payload):
    if payload["number"] < 0:
        raise jobs.JobError("No negative numbers.")
    return 12 // payload["number"]


@pytest.fixture(autouse=True)
def steps(monkeypatch):
    """What the job `tests.copy` has done. It stays at its second step until `go_on` is among them."""
    steps = []

    async def copy(can_cancel):
        await jobs.report("Copying <b>", 1, 4, can_cancel=can_cancel)
        try:
            while "go_on" not in steps:  # noqa: ASYNC110  (a thread adds it)
                await asyncio.sleep(0.005)
        except asyncio.CancelledError:
            steps.append("stopped")
            raise

    restore_afterwards(monkeypatch, jobs.kinds)
    jobs.register(jobs.JobKind("tests.divide", divide), jobs.JobKind("tests.copy", copy))
    return steps


def under_way(person, can_cancel=True):
    job = jobs.start_job("tests.copy", can_cancel, person.user, "Copy the files")
    eventually(lambda: ok(person.api.get(f"jobs/{job.id}/"))["done"])
    return job


@pytest.mark.parametrize("hears", [True, False])
def test_a_job_shows_its_progress_and_stops_when_cancelled(operator, steps, monkeypatch, hears):
    job = under_way(operator)
    page = operator.browser.get("/jobs/?q=files").text
    assert "Copy the files" in page and "Copying &lt;b&gt;" in page and 'value="1" max="4"' in page
    if not hears:
        monkeypatch.setattr(news.handlers, "entries", {})

    assert operator.browser.post(f"/jobs/{job.id}/cancel/").is_redirect

    assert eventually(lambda: steps) == ["stopped"]
    assert (finished(job).status, finished(job).error) == ("cancelled", "It was cancelled by operator.")
    assert operator.api.post(f"jobs/{job.id}/cancel/").status_code == 409


def test_a_step_that_cannot_be_stopped_is_not_reported_as_cancelled(operator, steps):
    job = under_way(operator, can_cancel=False)

    assert "Copying" in operator.api.post(f"jobs/{job.id}/cancel/").text

    steps.append("go_on")
    assert finished(job).status == "succeeded"


def test_only_an_admin_sees_another_persons_job(admin, operator, make_person):
    job, colleague = under_way(operator), make_person("colleague", "operator")

    assert ok(colleague.api.get("jobs/"))["results"] == []
    assert colleague.api.post(f"jobs/{job.id}/cancel/").status_code == 404
    assert ok(admin.api.post(f"jobs/{job.id}/cancel/"))["status"] == "cancelled"


def test_a_cancelled_listing_ends_the_server_that_was_starting_and_says_so(admin, tmp_path):
    hang = f"import os, sys; open({str(tmp_path / 'pid')!r}, 'w').write(str(os.getpid())); sys.stdin.read()"
    toolset = StoredToolset(id="silent", command=sys.executable, args=["-c", hang])
    toolset.commit(admin.user)
    pid = int(eventually(lambda: (tmp_path / "pid").exists() and (tmp_path / "pid").read_text(), 60))

    ok(admin.api.post(f"jobs/{toolset.listing_job.id}/cancel/"))

    eventually(lambda: not psutil.pid_exists(pid))
    assert "was cancelled" in StoredToolset.objects.get().problem


def test_work_that_found_a_problem_is_listed_as_failed(admin, tmp_path):
    admin.create("toolsets/", id="absent", kind="mcp_stdio", command=str(tmp_path / "absent"))
    assert admin.api.post("harnesses/", json={"source": str(tmp_path / "pack")}).status_code == 400

    failed = ok(admin.api.get("jobs/?status=failed"))["results"]

    assert [job["title"] for job in failed if job["error"]] == ["Install the harness pack", "List the tools of absent"]


def finished(job):
    return submit(jobs.finished_job(job.id, 15)).result()


def test_a_job_runs_on_the_worker_and_forgets_its_payload():
    job = finished(jobs.start_job("tests.divide", {"number": 4}))
    assert (job.status, job.result, job.payload) == ("succeeded", 3, {})


@pytest.mark.parametrize(("number", "error"), [(-1, "No negative numbers."), (0, "It failed unexpectedly")])
def test_a_failed_job_says_why(number, error):
    job = finished(jobs.start_job("tests.divide", {"number": number}))
    assert job.status == "failed"
    assert job.error.startswith(error)


def test_a_dead_workers_job_is_taken_over():
    job = Job.objects.create(id="job-1", kind="tests.divide", payload={"number": 6}, status="running", worker="gone")
    assert finished(job).result == 2
