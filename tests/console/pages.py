"""Reading and submitting pages as a browser does."""

from bs4 import BeautifulSoup

IN_DIALOG = {"HX-Request": "true", "HX-Target": "dialog"}


def parse(response):
    return BeautifulSoup(response.text, "html.parser")


def texts(response, selector):
    return [" ".join(element.get_text().split()) for element in parse(response).select(selector)]


def submit(client, path, **fields):
    """Open the form first, for its CSRF token."""
    token = parse(client.get(path)).select_one("[name=csrfmiddlewaretoken]")["value"]
    return client.post(path, data={"csrfmiddlewaretoken": token, **fields})


def twice(password):
    return {"password": password, "password_again": password}
