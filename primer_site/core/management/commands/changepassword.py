from typing import Any

from django.contrib.auth.management.commands import changepassword
from django.db import transaction

from primer_site.core.accounts import users
from primer_site.core.models import User


class Command(changepassword.Command):
    """Django's own command would leave the user's tokens, and no audit entry."""

    def add_arguments(self, parser: Any) -> None:
        parser.add_argument("username")

    def handle(self, *args: Any, **options: Any) -> str:
        said = super().handle(*args, database="default", **options)
        with transaction.atomic():
            users.finish_password_change(User.objects.get(username=options["username"]), actor=None, end_access=True)
        return str(said)
