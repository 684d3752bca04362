import pytest

from primer_site.core.models import Job
from primer_site.core.runtime import jobs
from primer_site.core.runtime.event_loop import submit


@jobs.job("tests.divide")
async def divide(payload):
    if payload["number"] < 0:
        raise jobs.JobError("No negative numbers.")
    return 12 // payload["number"]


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
