from django.db import DatabaseError, connection
from django.http import HttpRequest, JsonResponse

from primer_site.core.files import disk_space


def healthz(request: HttpRequest) -> JsonResponse:
    if problem := disk_space.write_problem():
        disk_space.refuse(problem)
        return JsonResponse({"ok": False, "detail": f"The storage is full or failing: {problem}."}, status=503)
    try:
        with connection.cursor() as cursor:
            cursor.execute("SELECT 1")
    except DatabaseError:
        return JsonResponse({"ok": False, "detail": "The database cannot be reached."}, status=503)
    return JsonResponse({"ok": True})
