"""A single-sign-on user who stops signing in."""

import json
import shutil
import sqlite3
from contextlib import closing
from datetime import datetime, timedelta
from pathlib import Path

import pytest
from django.utils import timezone

from chats.bridges.models import Delivery, SlackLink
from primer_site.core.models import User
from tests.console.pages import submit, texts
from tests.support.lab import ok
from tests.support.listeners import Mailbox
from tests.support.people import PASSWORD, http_client
from tests.support.slack import BOT, SECRET, TEAM, TOKEN, Slack
from tests.support.stack import Client, Stack

RELEASE = Path(__file__).parents[2] / "releases/0.1.0"
GROUPS = ["primer-operators"]


@pytest.fixture
def sam(make_person, provider):
    sam = make_person("sam", "operator")
    assert sam.api.get("me/").is_success and sam.browser.get("/").is_success
    User.objects.filter(pk=sam.user.pk).update(sso_subject=f"{provider.issuer} sam", email="sam@example.com")
    return sam


def last_signed_in(days_ago):
    User.objects.update(last_login=timezone.now() - timedelta(days=days_ago))


def test_tokens_logins_and_triggers_lapse_and_a_sign_in_revives_them(sam, lab, admin, sign_in):
    lab.agent()
    sam.create("triggers/", id="t", kind="schedule", cron="0 9 1 1 *", agent="helper", input="Go")
    assert admin.browser.get("/").is_success

    def working():
        admin.api.post("triggers/t/fire/")
        firing = ok(admin.api.get("triggers/t/firings/"))["results"][0]
        return [sam.api.get("me/").is_success, sam.browser.get("/").is_success, firing["status"] == "started"]

    last_signed_in(29.9)
    assert working() == [True] * 3
    last_signed_in(30.1)
    assert working() == [False] * 3
    assert "single sign-on" in sam.api.get("me/").json()["errors"][0]["detail"]
    assert "single sign-on" in admin.browser.get("/triggers/t/").text
    sign_in("sam", groups=GROUPS)
    assert working() == [True] * 3


def test_a_slack_link_warns_and_then_lapses(sam, lab, admin, nobody):
    lab.agent()
    SlackLink.objects.create(user=sam.user, team=TEAM, slack_user="USAM")
    with Slack(nobody) as slack:
        admin.create(
            "bridges/", id="slack", kind="slack", agent="helper", token=TOKEN, secret=SECRET, url=f"{slack.url}api/"
        )
        last_signed_in(25)
        slack.say("USAM", f"<@{BOT}> Hello")
        assert "/login/sso/" in slack.whispered("lapses on")["text"]
        assert slack.nth(1)["text"] == "ok"

        last_signed_in(31)
        slack.say("USAM", f"<@{BOT}> Hello")
        assert slack.whispered("has lapsed")
        assert len(lab.model.requests) == 1


def test_the_user_and_admins_see_it_coming(sam, admin, make_person):
    idle = make_person("idle")
    User.objects.filter(pk=idle.user.pk).update(sso_subject="has nothing to lose")
    assert admin.browser.get("/").is_success

    last_signed_in(10)
    assert "lapse" not in sam.browser.get("/").text + admin.browser.get("/").text
    assert "lapses" in sam.browser.get("/tokens/").text
    assert ok(sam.api.get("me/"))["lapses_at"] and not ok(admin.api.get("me/"))["lapses_at"]

    last_signed_in(24)
    assert "lapses" in texts(sam.browser.get("/"), ".notice.warning")[0]
    (row,) = texts(admin.browser.get("/"), ".panel .items li")
    assert "sam" in row and "1 API token" in row
    assert "lapses in" in " ".join(texts(admin.browser.get("/users/"), "tbody td"))


def test_the_user_and_admins_are_mailed_once(sam, admin, sign_in):
    from chats.bridges.email.lapse_notices import mail_lapse_notices

    User.objects.filter(pk=admin.user.pk).update(email="admin@example.com")
    with Mailbox() as mailbox:
        admin.create("bridges/", id="mail", kind="email", url=mailbox.url, sender="primer@example.com")
        for days, mails in [(10, 0), (24, 2), (25, 2)]:
            last_signed_in(days)
            mail_lapse_notices()
            assert Delivery.objects.count() == mails
        assert "/login/sso/" in mailbox.to("sam@example.com").get_content()
        assert "1 API token" in mailbox.to("admin@example.com").get_content()

        sign_in("sam", groups=GROUPS)
        last_signed_in(24)
        mail_lapse_notices()
        assert Delivery.objects.count() == 4


def test_whom_the_provider_gives_no_role_lapses_at_once(sam, sign_in):
    sign_in("sam", groups=[])
    assert sam.api.get("me/").status_code == 401
    sign_in("sam", groups=GROUPS)
    assert sam.api.get("me/").status_code == 200


def test_a_password_stands_in_for_the_provider_only_once_there_is_none(sam, server, settings):
    def with_password():
        with http_client(server) as browser:
            return submit(browser, "/login/", username="sam", password=PASSWORD)

    last_signed_in(29)
    lapses_at = ok(sam.api.get("me/"))["lapses_at"]
    assert with_password().status_code == 302
    assert ok(sam.api.get("me/"))["lapses_at"] == lapses_at
    last_signed_in(31)
    assert "has lapsed" in with_password().text

    settings.PRIMER_OIDC_ISSUER = ""
    assert with_password().status_code == 302
    assert sam.api.get("me/").is_success


@pytest.mark.slow
def test_an_upgrade_gives_everyone_the_full_time(tmp_path):
    shutil.unpack_archive(RELEASE / "data.tar.gz", tmp_path)
    with closing(sqlite3.connect(tmp_path / "data/primer.sqlite3")) as database, database:
        database.execute("UPDATE core_user SET sso_subject = username, last_login = '2020-01-01 00:00:00'")
    token = json.loads((RELEASE / "recorded.json").read_text())["token"]

    with Stack(workers=0, PRIMER_DATA_DIR=str(tmp_path / "data")) as stack, Client(stack.url, token).api as api:
        left = datetime.fromisoformat(ok(api.get("me/"))["lapses_at"]) - timezone.now()

    assert round(left / timedelta(days=1)) == 30
