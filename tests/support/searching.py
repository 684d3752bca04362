from tests.support.lab import ok


def search(person, query, **more):
    return ok(person.api.get("search/", params={"query": query, **more}))


def found(person, query, **more):
    return [hit["id"] for hit in search(person, query, **more)["results"]]
