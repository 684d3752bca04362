from collections.abc import Awaitable, Callable

from django.http import HttpResponse, HttpResponseBase

from primer_site.core.models import Job
from primer_site.core.runtime.event_loop import db
from primer_site.core.runtime.jobs import finished_job


class DeferredResponse(HttpResponse):
    """Stands in for a response that must wait. `produce` is awaited on the loop once the view's thread is free.

    It returns a plain Django response, such as a JsonResponse, and reaches the database through `db`.
    """

    def __init__(self, produce: Callable[[], Awaitable[HttpResponseBase]]) -> None:
        super().__init__()
        self.produce = produce

    async def resolve(self) -> HttpResponseBase:
        response = await self.produce()
        # Middleware set its headers on the placeholder, so they are copied to the real response.
        for name, value in self.items():
            if name.lower() != "content-length":
                response.setdefault(name, value)
        response.cookies.update(self.cookies)
        return response


def after_job(job: Job, seconds: float, respond: Callable[[Job], HttpResponseBase]) -> DeferredResponse:
    """`respond` runs on a database thread, with the job once it has finished or as it stands when time is up."""

    async def produce() -> HttpResponseBase:
        return await db(respond, await finished_job(job.id, seconds))

    return DeferredResponse(produce)
