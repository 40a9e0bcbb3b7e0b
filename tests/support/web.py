"""The web server of a home, with no bots, and the means to sign in to it."""

import re
import shutil
from contextlib import asynccontextmanager, closing
from dataclasses import dataclass

import httpx

from agents.engine.crew import Crew
from agents.record.signing import Signer
from agents.teams import sign_in
from bot.commands.declaration import Installation
from bot.demo.ports import free_port
from bot.web.listener import listening
from config.home import Home
from config.redaction import Redactor
from config.settings import Settings
from storage.credentials import CredentialKind
from storage.database import Database

# Without these, Chromium calls its maker's servers as it starts.
CHROMIUM_FLAGS = [
    *("--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"),
    *("--disable-background-networking", "--disable-component-update"),
]


def client(url):
    return httpx.AsyncClient(base_url=url, verify=False, trust_env=False, timeout=60)


def form_of(page, action):
    """The hidden fields of the page's form for that address."""
    form = page.text.partition(f'action="{action}"')[2].partition("</form>")[0]
    return dict(re.findall(r'<input type="hidden" name="(\w+)" value="([^"]*)"', form))


@dataclass
class Site:
    db: Database
    installation: Installation

    @property
    def url(self):
        return self.installation.settings.web.local_url

    async def link(self, person, seconds=600):
        def make(tx):
            return sign_in.new_secret(
                tx, sign_in.issue(tx, CredentialKind.LINK, seconds, person=person, label="/")
            )

        return f"{self.url}/sign-in/{await self.db.write(make)}"

    @asynccontextmanager
    async def signed_in(self, person):
        async with client(self.url) as http:
            assert (await http.post(await self.link(person))).status_code == 303
            yield http


@asynccontextmanager
async def open_site(folder, web=None, **settings):
    home = Home(folder)
    folder.mkdir(exist_ok=True)
    settings = Settings(web={"listen": f"127.0.0.1:{free_port()}"} | (web or {}), **settings)
    installation = Installation(home, settings, Signer(home.signing_key), {})
    with closing(Database(home.database, Redactor())) as db:
        async with listening(Crew(db, None, settings, installation.signer, home), installation):
            yield Site(db, installation)


@asynccontextmanager
async def chromium():
    from playwright.async_api import async_playwright

    program = shutil.which("chromium")
    assert program, "Run tests/support/install-tools."
    async with async_playwright() as playwright:
        browser = await playwright.chromium.launch(executable_path=program, args=CHROMIUM_FLAGS)
        try:
            yield browser
        finally:
            await browser.close()
