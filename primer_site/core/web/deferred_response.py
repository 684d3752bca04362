from collections.abc import Awaitable, Callable

from django.http import HttpResponse, HttpResponseBase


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
