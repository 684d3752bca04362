from concurrent.futures import ThreadPoolExecutor

from primer_site.console.setup import setup_link
from primer_site.core.models import User
from tests.console.pages import submit, texts, twice
from tests.support.people import PASSWORD, http_client


def test_the_link_creates_an_admin_who_is_signed_in(nobody):
    assert submit(nobody, setup_link(), username=" ada ", **twice(PASSWORD)).headers["Location"] == "/"
    me = nobody.get("/api/v1/me/").json()
    assert (me["username"], me["role"]) == ("ada", "admin")


def test_the_link_works_once(nobody):
    link = setup_link()
    submit(nobody, link, username="ada", **twice(PASSWORD))
    assert setup_link() is None
    assert nobody.get(link).status_code == 404


def test_a_wrong_key_opens_nothing(nobody):
    assert nobody.get(setup_link()[:-2] + "/").status_code == 404


def test_a_weak_password_is_refused_and_the_link_stays_good(nobody):
    response = submit(nobody, setup_link(), username="ada", **twice("password"))
    assert texts(response, "#id_password_error") == ["This password is too common."]
    assert setup_link()


def test_of_several_people_with_the_link_one_becomes_admin(server):
    link = setup_link()
    csrf = "c" * 32

    def claim(number):
        with http_client(server, cookies={"csrftoken": csrf}, headers={"X-CSRFToken": csrf}) as client:
            return client.post(link, data={"username": f"user{number}", **twice(PASSWORD)}).status_code

    with ThreadPoolExecutor(6) as threads:
        assert sorted(threads.map(claim, range(6))) == [302, 404, 404, 404, 404, 404]
    assert User.objects.count() == 1


def test_the_login_page_points_to_the_terminal_until_there_is_an_admin(nobody, make_person):
    page = nobody.get("/login/").text
    assert "Look in the terminal" in page
    assert setup_link() not in page
    make_person("ada", "admin")
    assert "Look in the terminal" not in nobody.get("/login/").text
