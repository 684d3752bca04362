"""The lockout behind a proxy. These clients connect from 127.0.0.1, as nginx does."""

from contextlib import ExitStack

import httpx
import pytest

from tests.console.pages import submit, twice
from tests.support.people import PASSWORD, http_client

SIGNED_IN, WRONG, LOCKED = 302, 200, 429
OFFICE, ELSEWHERE = "192.0.2.1", "192.0.2.2"


@pytest.fixture
def browser_at(server):
    with ExitStack() as browsers:
        yield lambda address, **options: browsers.enter_context(
            http_client(server, headers={"X-Forwarded-For": address}, **options)
        )


def sign_in(browser, password=PASSWORD, name="member"):
    browser.cookies.delete("sessionid")
    return submit(browser, "/login/", username=name, password=password).status_code


def guess(browser, times=5):
    return [sign_in(browser, "wrong") for _ in range(times)][-1]


def test_a_stranger_locks_out_only_their_own_address(member, browser_at):
    assert guess(browser_at(ELSEWHERE), 105) == LOCKED
    assert (sign_in(browser_at(ELSEWHERE)), sign_in(browser_at(OFFICE))) == (LOCKED, SIGNED_IN)


@pytest.mark.parametrize("header", ["198.51.100.{}, 192.0.2.2", "192.0.2.2:400{}", "[2001:db8::{}]:443", "nonsense{}"])
def test_a_stranger_cannot_pass_for_many(member, browser_at, header):
    assert [guess(browser_at(header.format(number)), 1) for number in range(5)] == [WRONG] * 4 + [LOCKED]


def test_only_a_trusted_proxy_may_name_the_address(member, browser_at):
    def stranger(number):
        return browser_at(f"192.0.2.{number}", transport=httpx.HTTPTransport(local_address="127.0.0.2", verify=False))

    assert [guess(stranger(number), 1) for number in range(5)] == [WRONG] * 4 + [LOCKED]
    assert sign_in(browser_at("192.0.2.1")) == SIGNED_IN


def test_a_browser_that_signed_in_before_has_a_count_of_its_own(member, browser_at):
    own = browser_at(OFFICE)
    sign_in(own)
    assert guess(browser_at(OFFICE)) == LOCKED

    assert sign_in(own) == SIGNED_IN
    assert sign_in(browser_at(OFFICE)) == LOCKED
    assert (guess(own, 4), guess(own, 1), sign_in(own)) == (WRONG, LOCKED, LOCKED)


def test_a_browser_is_known_only_for_its_own_user_and_password(member, operator, admin, browser_at):
    thief = browser_at(OFFICE)
    sign_in(thief)
    admin.browser.post(f"/users/{member.user.pk}/password/", data=twice(PASSWORD))
    sign_in(thief, name="operator")
    stale, of_another = (thief.cookies[f"known_browser_{person.user.pk}"] for person in (member, operator))
    guess(browser_at(OFFICE))

    for value in (stale, of_another, "made:up"):
        assert sign_in(browser_at(OFFICE, cookies={f"known_browser_{member.user.pk}": value})) == LOCKED


def test_guesses_from_many_addresses_lock_out_only_unknown_browsers(member, browser_at):
    own = browser_at(OFFICE)
    sign_in(own)
    for number in range(25):
        guess(browser_at(f"198.51.100.{number}"), 4)

    assert (sign_in(browser_at(ELSEWHERE)), sign_in(own)) == (LOCKED, SIGNED_IN)
