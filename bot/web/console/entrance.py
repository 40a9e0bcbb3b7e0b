"""Signing in and out. Each way in ends in `admit`, which gives the cookie."""

import hmac

from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import RedirectResponse, Response

from agents.teams import people, sign_in
from bot.web.console.rendering import render
from config.web import WebSettings
from storage import credentials
from storage.credentials import Credential, CredentialKind
from storage.database import Database, Tx
from storage.grants import Rank

_COOKIE_SECONDS = 7 * 86400
_MOST_BROWSERS = 20
_USED = "That link has been used, has expired, or was replaced by a newer one."


class Entrance:
    def __init__(self, db: Database, settings: WebSettings, installation: str) -> None:
        self._db = db
        self._settings = settings
        self._secure = settings.url.startswith("https:")
        # A browser doesn't keep cookies apart by port, so each home has a name of its own.
        self.cookie = f"{'__Host-' * self._secure}patchroom-{installation}"

    def holder(self, tx: Tx, request: Request) -> Credential | None:
        return sign_in.holder(tx, request.cookies.get(self.cookie, ""), CredentialKind.COOKIE)

    def form_token(self, request: Request) -> str:
        return hmac.new(request.cookies[self.cookie].encode(), b"form", "sha256").hexdigest()

    def require_own_origin(self, request: Request) -> None:
        """`SameSite` alone would trust a page on another port or subdomain."""
        origin = request.headers.get("origin")
        host = request.headers["host"]
        ours = origin in (None, self._settings.url, f"http://{host}", f"https://{host}")
        if not ours or request.headers.get("sec-fetch-site", "none") not in ("same-origin", "none"):
            raise HTTPException(403, "That came from another site, so nothing was done.")

    def closed(self, request: Request, reason: str = "") -> Response:
        return render("closed.html", 401, reason=reason, oidc=self._settings.oidc, page=request.url.path)

    async def link(self, request: Request) -> Response:
        """A preview only ever gets the link. It takes the button's POST to use it up."""
        secret = request.path_params["secret"]
        if request.method == "POST":
            self.require_own_origin(request)
        link = await self._db.read(sign_in.holder, secret, CredentialKind.LINK)
        if link and request.method != "POST":
            return render("link.html", person=link.person)
        if link and (admitted := await self._db.write(self._redeem, request, secret)):
            return admitted
        if await self._db.read(self.holder, request):
            return RedirectResponse("/", 303)
        return self.closed(request, _USED)

    def _redeem(self, tx: Tx, request: Request, secret: str) -> Response | None:
        link = sign_in.holder(tx, secret, CredentialKind.LINK)
        if not (link and link.person):
            return None
        credentials.remove(tx, link)
        return self.admit(tx, request, link.person, link.label)

    def admit(self, tx: Tx, request: Request, person: str, page: str) -> Response:
        if people.rank_of(tx, person, None) is Rank.STRANGER:
            raise HTTPException(403, f"{person} has no rights here. An owner can grant them with !allow.")
        self.leave(tx, request)
        credentials.remove(
            tx, *credentials.of_person(tx, person, CredentialKind.COOKIE)[: 1 - _MOST_BROWSERS]
        )
        cookie = sign_in.issue(tx, CredentialKind.COOKIE, _COOKIE_SECONDS, person=person)
        response = RedirectResponse(page, 303)
        self.set_cookie(response, self.cookie, sign_in.new_secret(tx, cookie), _COOKIE_SECONDS)
        return response

    def leave(self, tx: Tx, request: Request) -> Response:
        if cookie := self.holder(tx, request):
            credentials.remove(tx, cookie)
        response = RedirectResponse("/", 303)
        self.set_cookie(response, self.cookie, "", 0)
        return response

    def set_cookie(self, response: Response, name: str, value: str, seconds: int) -> None:
        response.set_cookie(name, value, max_age=seconds, secure=self._secure, httponly=True, samesite="lax")
