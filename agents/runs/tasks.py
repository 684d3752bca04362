from concurrent.futures import wait

from celery import shared_task

from agents.runs.loop import drive
from agents.runs.state.wakeups import DRIVE_TASK
from primer_site.core.runtime import worker


@shared_task(name=DRIVE_TASK)
def drive_run(run_id: str) -> None:
    wait([worker.take_on(drive(run_id))])
