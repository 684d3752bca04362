def test_healthz_needs_no_login(nobody):
    assert nobody.get("/healthz").json() == {"ok": True}


def test_an_unknown_route_is_an_api_error(admin):
    response = admin.api.get("agents")
    assert response.status_code == 404
    assert response.json()["errors"] == [
        {"code": "not_found", "detail": "There is no such route. Routes end in a slash.", "attr": None}
    ]


def test_a_nul_in_the_address_is_refused(admin):
    assert admin.api.get("agents/?search=%00").status_code == 400
    assert admin.api.get("agents/a%00/").status_code == 400
