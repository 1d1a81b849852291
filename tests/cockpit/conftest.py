"""The real Chromium on a real `towpath serve`. Every test also fails on a console error or a foreign request."""

import os
import shutil
import subprocess

import pytest
from playwright.sync_api import expect, sync_playwright
from support.repo import TOWPATH

PATIENCE = 60_000
OFFLINE = [
    "--disable-gpu",
    "--disable-quic",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]


# Not for the session: Playwright keeps an event loop running, which would break other tests' asyncio.run().
@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    program = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
    if program is None:
        give_up = pytest.fail if os.environ.get("CI") == "true" else pytest.skip
        give_up("Chromium is not on PATH, so the Cockpit is NOT TESTED.")
    expect.set_options(timeout=PATIENCE)
    env = {"HOME": str(tmp_path_factory.mktemp("browser")), "PATH": os.defpath}
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=OFFLINE, env=env)


class Cockpit:
    def __init__(self, browser, repo, **options):
        self.repo, self.errors, self.requests = repo, [], []
        self.serve()
        self.context = browser.new_context(reduced_motion="reduce", **options)
        self.context.set_default_timeout(PATIENCE)
        self.context.on("request", self._record)
        self.page = self.context.new_page()
        self.page.on("pageerror", lambda error: self.errors.append(str(error)))
        self.page.on("console", lambda message: message.type == "error" and self.errors.append(message.text))

    def _record(self, request):
        self.requests.append(request)

    def serve(self, *args, **env):
        self.server = subprocess.Popen(
            [TOWPATH, "serve", *args], cwd=self.repo.root, env=self.repo.env | env, stdout=subprocess.PIPE, text=True
        )
        self.link = self.server.stdout.readline().strip()
        self.origin, self.token = self.link.split("/#token=")

    def stop_server(self):
        self.server.kill()
        self.server.communicate()

    def open(self, path="board"):
        if self.page.url == "about:blank":
            self.page.goto(self.link)
            expect(self.page.locator(".page")).to_be_visible()
        self.page.goto(f"{self.origin}/#/{path}")
        expect(self.page.locator(".page")).to_be_visible()
        return self.page

    def region(self, name):
        return self.page.get_by_role("region", name=name, exact=True)

    def question(self, ticket):
        return self.page.get_by_role("article", name=ticket, exact=True)

    def overflow(self):
        return self.page.evaluate("document.documentElement.scrollWidth - document.documentElement.clientWidth")

    def forgive(self, *causes):
        """Chromium logs every request that fails, even one that the test is about."""
        self.errors[:] = [error for error in self.errors if not any(cause in error for cause in causes)]

    def close(self):
        self.context.close()
        if self.server.poll() is None:
            self.stop_server()
        assert self.errors == []
        assert [each.url for each in self.requests if not each.url.startswith(f"{self.origin}/")] == []


@pytest.fixture
def cockpit_on(browser):
    opened = []

    def start(repo, **options):
        opened.append(Cockpit(browser, repo, **options))
        return opened[-1]

    yield start
    for each in opened:
        each.close()


@pytest.fixture
def cockpit(repo, cockpit_on):
    repo.configure()
    return cockpit_on(repo)
