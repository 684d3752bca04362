from concurrent.futures import wait

from celery import shared_task

from agents.runs.inbox import new_approvers
from agents.runs.loop import drive
from agents.runs.state.wakeups import DRIVE_TASK
from primer_site.core.runtime import worker
from primer_site.core.runtime.event_loop import db


@shared_task(name=DRIVE_TASK)
def drive_run(run_id: str) -> None:
    wait([worker.take_on(drive(run_id))])


@shared_task(name=new_approvers.TASK)
def ask_new_approvers(toolset: str) -> None:
    wait([worker.take_on(db(new_approvers.ask_again_in, toolset))])
