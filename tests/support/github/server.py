"""The one stand-in for GitHub: an Enterprise Server on loopback, over real bare repositories."""

import hashlib
import hmac
import json
import os
import queue
import re
import secrets
import subprocess
import threading
import time
import traceback
from base64 import b64decode
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from types import SimpleNamespace
from urllib.parse import parse_qsl, unquote, urlencode, urlsplit

import httpx
import jwt
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import rsa

from config.github import GitHubSettings
from tests.support.github import schemas
from tests.support.github.project import BOT, Project
from tests.support.github.routes import REPO, ROUTES, Paged, Redirect, Refusal, route
from tests.support.loopback import Loopback, QuietHandler

HOURLY_QUOTA = 5000
APP = "patchroom-app"
_JSON = {"Content-Type": "application/json; charset=utf-8"}


@dataclass
class Fault:
    """Meets the next requests that match. With `after`, the request has its effect first."""

    request: str
    status: int = 502
    message: str = "Server Error"
    headers: dict = field(default_factory=dict)
    times: int = 1
    after: bool = False
    hold: bool = False
    """Keeps the answer back until `release` is set."""
    met: threading.Event = field(default_factory=threading.Event)
    release: threading.Event = field(default_factory=threading.Event)


@route("GET", "/user")
def _user(call):
    return {"login": call.login}


@route("GET", "/app")
def _app(call):
    return {"slug": APP}


@route("GET", REPO + "/installation")
def _installation(call):
    return {"id": 7}


@route("POST", "/app/installations/{installation_id}/access_tokens", status=201)
def _lease(call):
    token = "ghs_" + secrets.token_hex(60)
    call.github.tokens[token] = f"{APP}[bot]"
    return {"token": token, "expires_at": f"{datetime.now(UTC) + timedelta(hours=1):%Y-%m-%dT%H:%M:%SZ}"}


class GitHub(Loopback):
    """A context manager. It fails on leaving if a request or a reply broke GitHub's schemas."""

    def __init__(self, folder):
        self.folder = folder
        self.token = "ghp_" + secrets.token_hex(18)
        self.tokens = {self.token: BOT}
        self.projects, self.denied = {}, set()
        self.requests, self.quota_used = [], 0
        # (url, secret)
        self.webhook = None
        self._faults, self._broken, self._downloads, self._app_key = [], [], {}, None
        self._deliveries, self._lock = queue.SimpleQueue(), threading.Lock()
        super().__init__(_Handler)

    def __enter__(self):
        threading.Thread(target=self._deliver, daemon=True).start()
        return super().__enter__()

    def __exit__(self, *_):
        self._deliveries.put(None)
        super().__exit__()
        assert not self._broken, self._broken[0]

    def settings(self, **more):
        return GitHubSettings(**{"token": self.token, "api_url": self.url} | more)

    def app_settings(self):
        key = rsa.generate_private_key(65537, 2048)
        self._app_key, file = key.public_key(), self.folder / "app.pem"
        form = (serialization.Encoding.PEM, serialization.PrivateFormat.TraditionalOpenSSL)
        file.parent.mkdir(exist_ok=True)
        file.write_bytes(key.private_bytes(*form, serialization.NoEncryption()))
        return self.settings(token=None, app_id="42", private_key_file=file)

    def add(self, name, files):
        """`files` are texts by path, or a checkout to copy."""
        self.projects[name] = Project(self.folder, name, files, self._announce)
        return self.projects[name]

    def fail(self, request, *arguments, **options):
        """`request` is a pattern, searched for in `METHOD /path`."""
        self._faults.append(Fault(request, *arguments, **options))
        return self._faults[-1]

    def writes(self):
        return [line for line, _ in self.requests if not re.match(r"GET|.*(graphql|-pack|_tokens)$", line)]

    def answer(self, method, target, headers, body):
        url = urlsplit(target)
        line = f"{method} {unquote(url.path).removeprefix('/api/v3')}"
        with self._lock:
            fault = next((f for f in self._faults if f.times and re.search(f.request, line)), None)
            if fault:
                fault.times -= 1
        try:
            if fault is None or fault.after:
                reply = self._serve(method, url, headers, body)
            if fault:
                fault.met.set()
                fault.release.wait(60 * fault.hold)
                if fault.status != 200:
                    raise Refusal(fault.status, fault.message, fault.headers)
        except Refusal as refusal:
            reply = refusal.status, _JSON | refusal.headers, json.dumps(refusal.body).encode()
        except Exception:
            self._broken.append(f"{line}\n{traceback.format_exc()[-3000:]}")
            reply = 500, {}, b""
        with self._lock:
            self.requests.append((line, reply[0]))
            self.quota_used += url.path.startswith("/api/v3") and reply[0] != 304
        return reply

    def _serve(self, method, url, headers, body):
        if url.path in self._downloads:
            assert "Authorization" not in headers, "the token followed a redirect to another host"
            return 200, {"Content-Type": "text/plain"}, self._downloads.pop(url.path).encode()
        if not url.path.startswith("/api/"):
            return self._git(method, url, headers, body)
        path = unquote(url.path).removeprefix("/api/v3")
        login = self._sign_in(path, headers.get("Authorization", "").partition(" ")[2])
        if self.quota_used >= HOURLY_QUOTA:
            spent = {"X-RateLimit-Remaining": "0", "X-RateLimit-Reset": str(int(time.time()) + 1800)}
            raise Refusal(403, "API rate limit exceeded", spent)
        if path == "/api/graphql":
            return 200, _JSON, json.dumps({"data": self._graphql(**json.loads(body))}).encode()
        for verb, pattern, template, permission, status, serve in ROUTES:
            if verb == method and (found := pattern.fullmatch(path)):
                call = SimpleNamespace(github=self, login=login, path=found.groupdict(), project=None)
                call.query, call.body = dict(parse_qsl(url.query)), json.loads(body or "{}")
                schemas.check_request(method, template, call.query, call.body)
                value = self._call(serve, call, permission, method, template)
                return self._reply(value, method, template, status, url, headers)
        raise AssertionError("the stand-in has no such operation")

    def _call(self, serve, call, permission, method, template):
        if "repo" not in call.path:
            return serve(call)
        call.project = self.projects.get("{owner}/{repo}".format(**call.path).lower())
        try:
            if call.project is None:
                raise Refusal(404, "Not Found")
            if permission in self.denied:
                needed = {"X-Accepted-GitHub-Permissions": permission}
                raise Refusal(403, "Resource not accessible by personal access token", needed)
            with call.project.lock:
                return serve(call)
        except Refusal as refusal:
            refusal.body = json.loads(schemas.whole_reply(method, template, refusal.status, refusal.body))
            raise

    def _reply(self, value, method, template, status, url, asked):
        headers = dict(_JSON)
        if isinstance(value, Redirect):
            self._downloads[path := f"/downloads/{secrets.token_hex(8)}"] = value.text
            return 302, {"Location": self.url.replace("127.0.0.1", "localhost") + path}, b""
        if isinstance(value, Paged):
            query = dict(parse_qsl(url.query))
            size, page = min(int(query.get("per_page", 30)), 100), int(query.get("page", 1))
            if page * size < len(value.items):
                headers["Link"] = (
                    f'<{self.url}{url.path}?{urlencode(query | {"page": page + 1})}>; rel="next"'
                )
            items = value.items[(page - 1) * size : page * size]
            value = (
                {value.key: items, "total_count": len(value.items), **(value.rest or {})}
                if value.key
                else items
            )
        if method == "GET":
            # GitHub's ETags differ from token to token.
            headers["ETag"] = f'W/"{hashlib.md5(repr((value, asked["Authorization"])).encode()).hexdigest()}"'
            if asked.get("If-None-Match") == headers["ETag"]:
                return 304, {"ETag": headers["ETag"]}, b""
        return status, headers, schemas.whole_reply(method, template, status, value)

    def _sign_in(self, path, token):
        if path.startswith("/app") or path.endswith("/installation"):
            with suppress(jwt.InvalidTokenError):
                return jwt.decode(token, self._app_key, ["RS256"], issuer="42") and APP
        elif token in self.tokens:
            return self.tokens[token]
        raise Refusal(401, "Bad credentials")

    def _graphql(self, query, variables):
        if "markPullRequestReadyForReview" in query:
            name, number = variables["id"].split("#")
            pull = self.projects[name].items[int(number)]
            pull.draft = False
            self.projects[name].record(pull, "ready_for_review", BOT)
            return {"markPullRequestReadyForReview": {"clientMutationId": None}}
        project = self.projects["{owner}/{name}".format(**variables).lower()]
        at, by = project.items[variables["number"]].edited or (None, None)
        return {"repository": {"issue": {"lastEditedAt": at, "editor": by and {"login": by}}}}

    def _git(self, method, url, headers, body):
        token = b64decode(headers.get("Authorization", "").partition(" ")[2]).decode().partition(":")[2]
        if token not in self.tokens:
            return 401, {"WWW-Authenticate": 'Basic realm="GitHub"'}, b""
        project = self.projects.get(url.path[1:].partition(".git/")[0].lower())
        pushing = "git-receive-pack" in url.path + url.query
        if project is None or (pushing and "contents=write" in self.denied):
            refusal = b"Write access to repository not granted." if project else b"Repository not found."
            return 403 if project else 404, {"Content-Type": "text/plain"}, refusal
        env = {
            "PATH": os.environ["PATH"],
            "GIT_PROJECT_ROOT": str(self.folder),
            "GIT_HTTP_EXPORT_ALL": "1",
            "PATH_INFO": url.path.lower(),
            "QUERY_STRING": url.query,
            "REQUEST_METHOD": method,
            "CONTENT_TYPE": headers.get("Content-Type", ""),
            "HTTP_CONTENT_ENCODING": headers.get("Content-Encoding", ""),
            "GIT_PROTOCOL": headers.get("Git-Protocol", ""),
        }
        with project.lock:
            served = subprocess.run(["git", "http-backend"], input=body, env=env, capture_output=True)
            if pushing and method == "POST":
                project.pushed()
        head, _, content = served.stdout.partition(b"\r\n\r\n")
        fields = dict(line.split(": ", 1) for line in head.decode().splitlines())
        return int(fields.pop("Status", "200")[:3]), fields, content

    def _announce(self, project, event, payload):
        if self.webhook:
            self._deliveries.put(
                (*self.webhook, event, payload | {"repository": {"full_name": project.name}})
            )

    def _deliver(self):
        for url, secret, event, payload in iter(self._deliveries.get, None):
            body = json.dumps(payload).encode()
            # GitHub never tries a second time.
            with suppress(httpx.HTTPError):
                httpx.post(
                    url, content=body, headers=signed(secret, event, body), verify=False, trust_env=False
                )


def signed(secret, event, body, delivery=None):
    return {
        "X-GitHub-Event": event,
        "X-GitHub-Delivery": delivery or secrets.token_hex(16),
        "X-Hub-Signature-256": "sha256=" + hmac.new(secret.encode(), body, "sha256").hexdigest(),
    }


class _Handler(QuietHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def _serve(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        while "Transfer-Encoding" in self.headers:
            size = int(self.rfile.readline(), 16)
            body += self.rfile.read(size + 2)[:size]
            if not size:
                break
        status, headers, content = self.server.owner.answer(self.command, self.path, self.headers, body)
        self.send_response(status)
        for name, value in (headers | {"Content-Length": len(content)}).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(content)

    do_GET = do_POST = do_PATCH = do_PUT = _serve
