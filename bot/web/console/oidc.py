"""Sign-in through an OpenID provider: the code flow with PKCE. It names a person, and grants nothing."""

import re
import ssl
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any
from urllib.parse import parse_qsl, urlencode

import httpx2
from authlib.common.errors import AuthlibBaseError
from authlib.integrations.starlette_client import OAuth
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import RedirectResponse, Response

from bot.web.console.entrance import Entrance
from config.web import OidcSettings
from storage.database import Database

_FLOW_SECONDS = 600
_OWN_PAGE = re.compile(r"/(?:teams|cards|runs)/[\w./-]{1,200}", re.ASCII)


class Oidc:
    """Making one reads the system's certificates, which is slow."""

    def __init__(self, db: Database, entrance: Entrance, settings: OidcSettings, url: str) -> None:
        self._db = db
        self._entrance = entrance
        self._settings = settings
        self._callback = f"{url}/oidc/callback"
        self._cookie = f"{entrance.cookie}-flow"
        self._provider: Any = OAuth().register(
            "provider",
            client_id=settings.client_id,
            client_secret=settings.client_secret.get_secret_value(),
            server_metadata_url=f"{settings.issuer.rstrip('/')}/.well-known/openid-configuration",
            client_kwargs={
                "scope": "openid email profile",
                "code_challenge_method": "S256",
                "timeout": 10,
                "verify": ssl.create_default_context(),
            },
        )

    async def start(self, request: Request) -> Response:
        with self._explained():
            flow = await self._provider.create_authorization_url(self._callback)
        response = RedirectResponse(flow.pop("url"), 303)
        kept = urlencode(flow | {"page": request.query_params.get("page", "")[:300]})
        self._entrance.set_cookie(response, self._cookie, kept, _FLOW_SECONDS)
        return response

    async def finish(self, request: Request) -> Response:
        flow, answer = dict(parse_qsl(request.cookies.get(self._cookie, ""))), request.query_params
        if not flow.keys() >= {"state", "nonce", "code_verifier"} or flow["state"] != answer.get("state"):
            return self._entrance.closed(request, "That sign-in took too long, or began in another browser.")
        if "code" not in answer:
            return self._entrance.closed(request, f"The provider says: {answer.get('error', '')[:100]}.")
        with self._explained():
            token = await self._provider.fetch_access_token(
                self._callback, code=answer["code"], code_verifier=flow["code_verifier"]
            )
            claims = token["userinfo"] = await self._provider.parse_id_token(token, flow["nonce"])
            if claims is None:
                raise HTTPException(502, "The provider sent no ID token. Give its client the openid scope.")
            if self._settings.claim not in claims and "userinfo_endpoint" in self._provider.server_metadata:
                claims = await self._provider.userinfo(token=token)
        page = flow["page"] if _OWN_PAGE.fullmatch(flow.get("page", "")) else "/"
        response = await self._db.write(self._entrance.admit, request, self._person(claims), page)
        self._entrance.set_cookie(response, self._cookie, "", 0)
        return response

    def _person(self, claims: Mapping[str, Any]) -> str:
        claim, known = self._settings.claim, self._settings.people
        value = claims.get(claim)
        if not isinstance(value, str):
            raise HTTPException(
                403, f"The provider sent no “{claim}”. Set web.oidc.claim to one that it sends."
            )
        if claim == "email":
            # Many providers let people type any address.
            if claims.get("email_verified") is not True:
                raise HTTPException(403, f"The provider has not verified {value}. Verify it there first.")
            value, known = value.lower(), {email.lower(): person for email, person in known.items()}
        if value in known:
            return known[value]
        if known or claim == "email":
            raise HTTPException(403, f"{value} has no Matrix id here. An owner adds it to web.oidc.people.")
        return value

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except (AuthlibBaseError, httpx2.HTTPError, ValueError) as error:
            cause = str(error)[:300] or type(error).__name__
            raise HTTPException(
                502, f"Sign-in at {self._settings.issuer} failed: {cause}. Check web.oidc, or use !console."
            ) from None
