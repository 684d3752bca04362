"""Every page of the full install in Chromium: markup stays text, the policy refuses nothing, and axe is content."""

from itertools import cycle

import pytest
from axe_playwright_python.base import AXE_SCRIPT
from bs4 import BeautifulSoup

from tests.security.routes import IN, admin_pages, stated_routes
from tests.support.full_install import TAG

pytestmark = [pytest.mark.browser, pytest.mark.timeout(900)]

DOWNLOADS = ("/patch/", "/export/", "/download/", "/file/")
INJECTED = "[data-injected], [onerror], [href^='javascript:' i], img[src='x'], img[src^='http']"
READ = """async ([injected, tag]) => {
    document.querySelectorAll("main details").forEach(details => { details.open = true });
    // What a fold loads is asked for once it has been painted.
    do await new Promise(painted => requestAnimationFrame(() => setTimeout(painted)));
    while (document.querySelector(".htmx-request"));
    return {
        injected: [...document.querySelectorAll(injected)].map(element => element.outerHTML.slice(0, 200)),
        showsMarkup: document.body.textContent.includes(tag),
        nav: document.querySelector(".menu nav")?.outerHTML,
    };
}"""
SERIOUS = """async ([exclude]) => {
    if (!window.axe) loadAxe();
    document.getAnimations().forEach(animation => animation.cancel());
    const isSerious = id => ["serious", "critical"].includes(axe.utils.getRule(id).impact);
    const runOnly = axe.getRules().filter(rule => rule.enabled).map(rule => rule.ruleId).filter(isSerious);
    const {violations} = await axe.run({exclude}, {runOnly, resultTypes: ["violations"], preload: false});
    return violations.map(each => `${each.id}: ${each.nodes[0].html.slice(0, 200)} ${each.nodes[0].failureSummary}`);
}"""
# Pages share their colours, and checking those is slow, so they take the themes in turn.
THEMES = cycle(["light", "dark"])


class Reader:
    def __init__(self, page):
        self.page, self.wrong, self.showed_markup, self.audited_navs = page, [], set(), set()
        # So it is sent to the browser once, and not with each page.
        page.add_init_script(f"window.loadAxe = () => {{ {AXE_SCRIPT} \n}}")
        page.on("dialog", lambda dialog: (self.note("a script ran"), dialog.dismiss()))
        page.on("pageerror", lambda error: self.note(error.message))
        page.on("console", lambda said: "Content Security Policy" in said.text and self.note(said.text[:200]))

    def note(self, problem):
        self.wrong.append(f"{self.page.url}: {problem}")

    def open(self, address):
        """Whether it is a whole page, and not a fragment of one."""
        self.theme = next(THEMES)
        self.page.emulate_media(color_scheme=self.theme)
        response = self.page.goto(address)
        assert "default-src 'self'" in response.headers["content-security-policy"], address
        found = self.page.evaluate(READ, [INJECTED, TAG])
        for element in found["injected"]:
            self.note(element)
        if found["showsMarkup"]:
            self.showed_markup.add(address.split("/")[1])
        self.nav = found["nav"]
        return "<html" in response.text()

    def audit(self):
        known = [".sidebar"] if self.nav in self.audited_navs else []
        self.audited_navs.add(self.nav)
        for violation in self.page.evaluate(SERIOUS, [known]):
            self.note(f"{self.theme}: {violation}")
        for tab in self.page.locator("button[role=tab][aria-selected=false]:visible").element_handles():
            tab.click()
            for violation in self.page.evaluate(SERIOUS, [[".sidebar"]]):
                self.note(f"{tab.text_content()}: {violation}")


def test_markup_stays_text_and_each_page_is_accessible(full, page):
    reader = Reader(page)
    people = {"admin": full.admin, "operator": full.operator, "member": full.member}
    routes = [route for route in stated_routes(full.ids) if route.is_page and route.read not in ("-", "closed")]
    # The most senior of those who may see a page sees the most of it. The member's lists hold the private rows.
    visits = [
        (next(person for who, person in people.items() if route.outcomes("GET")[who] == IN), route.address)
        for route in routes
        if not route.path.endswith(DOWNLOADS)
    ]
    lists = ("/", "/chats/", "/sessions/", "/runs/", "/inbox/", "/inbox/history/", "/workspaces/", "/usage/")
    visits += [(full.member, address) for address in (*lists, "/users/", "/nothing/")]

    for person, address in [(None, "/login/"), *visits]:
        if person:
            person.sign_in(page)
        if reader.open(address):
            reader.audit()
    # These are Django's and Swagger's pages, so their accessibility is not ours to mend.
    full.admin.sign_in(page)
    reader.open("/api/v1/docs/")
    admins = [BeautifulSoup(full.admin.browser.get(address).text, "lxml") for address in admin_pages("change")]
    assert [element for each in admins for element in each.select(INJECTED)] == []
    assert any(TAG in each.text for each in admins)

    assert not reader.wrong, "\n".join(reader.wrong)
    assert reader.showed_markup >= {"agents", "chats", "graphs", "inbox", "runs", "sessions", "toolsets"}
