from urllib.parse import quote

from tests.support.lab import ok
from tests.support.waiting import eventually

TOOLS = ["knowledge__search", "knowledge__read"]


class Shelf:
    """A collection, as the person who made it sees it through the API."""

    def __init__(self, person, id="handbook", **fields):
        self.api, self.id, self.path = person.api, id, f"collections/{id}/"
        self.made = person.create("collections/", id=id, **fields)

    def put(self, files, wait=True):
        for name, content in files.items():
            ok(self.api.put(f"{self.path}documents/{quote(name)}", content=content), 202)
        return self.indexed() if wait else None

    def documents(self, **filters):
        return {each["path"]: each for each in ok(self.api.get(f"{self.path}documents/", params=filters))["results"]}

    def indexed(self, seconds=30):
        eventually(lambda: not self.documents(status="queued"), seconds)
        return self.documents()

    def hits(self, query, **more):
        return ok(self.api.get(f"{self.path}search/", params={"q": query, **more}))["results"]

    def found(self, query):
        return [hit["document"] for hit in self.hits(query)]

    def sync(self):
        job = ok(self.api.post(f"{self.path}sync/"), 202)["job"]
        eventually(lambda: ok(self.api.get(f"jobs/{job}/"))["status"] in ("succeeded", "failed"))
        return self.indexed()
