from functools import cached_property

import httpx
from django.test import Client
from django.utils.crypto import get_random_string

from primer_site.core.accounts.tokens import issue_token
from primer_site.core.models import User

PASSWORD = "correct horse battery"


def http_client(base_url, **options):
    # Plain HTTP needs no certificates, and loading them takes longer than most tests.
    return httpx.Client(base_url=base_url, timeout=70, verify=False, trust_env=False, **options)


class Person:
    """A user, with a client for each way in."""

    def __init__(self, server, name, role):
        self.server = server
        self.user = User.objects.create_user(name, password=PASSWORD, role=role)

    @cached_property
    def token(self):
        return issue_token(self.user, "tests", actor=None)

    @cached_property
    def api(self):
        """Paths are relative to /api/v1/."""
        return http_client(f"{self.server}/api/v1/", headers={"Authorization": f"Bearer {self.token}"})

    @cached_property
    def session_id(self):
        client = Client()
        client.force_login(self.user, backend="django.contrib.auth.backends.ModelBackend")
        return client.cookies["sessionid"].value

    @cached_property
    def browser(self):
        csrf = get_random_string(32)
        cookies = {"sessionid": self.session_id, "csrftoken": csrf}
        return http_client(self.server, cookies=cookies, headers={"X-CSRFToken": csrf})

    def sign_in(self, page):
        """Log a Playwright page in."""
        page.context.add_cookies([{"name": "sessionid", "value": self.session_id, "url": self.server}])
        return page

    def create(self, path, **fields):
        response = self.api.post(path, json=fields)
        assert response.status_code == 201, response.text
        return response.json()

    def close(self):
        for name in ("api", "browser"):
            if name in self.__dict__:
                getattr(self, name).close()
