"""The ways to get an access token."""

import hmac

from bot.matrix.api import Api, Json, Refused
from config.problem import Problem
from config.value import Value

DEVICE_NAME = "Patchroom"
_SYNAPSE_ADMIN = "/_synapse/admin/v1"


class Session(Value):
    user_id: str
    device_id: str
    access_token: str


class NameTaken(Problem):
    pass


def _session(answer: Json) -> Session:
    return Session(**{field: answer[field] for field in Session.model_fields})


def password_proof(user: str, password: str) -> Json:
    return {
        "type": "m.login.password",
        "identifier": {"type": "m.id.user", "user": user},
        "password": password,
    }


async def log_in(api: Api, user: str, password: str, device_id: str = "") -> Session:
    device = {"device_id": device_id} if device_id else {"initial_device_display_name": DEVICE_NAME}
    try:
        return _session(await api.call("POST", "login", body=password_proof(user, password) | device))
    except Refused as refusal:
        raise Problem(f"Can't sign in as {user}: {refusal.reason}. Check the password.") from None


async def adopt_token(api: Api, user: str, token: str) -> Session:
    remedy = "Put a new token, or the account's password, in the settings and start again."
    try:
        holder = await api.call("GET", "account", "whoami", token=token)
    except Refused:
        raise Problem(f"The homeserver doesn't accept the token of {user}. {remedy}") from None
    if holder["user_id"].lower() != user.lower():
        raise Problem(f"The token given for {user} belongs to {holder['user_id']}. {remedy}")
    if not holder.get("device_id"):
        raise Problem(f"The token of {user} has no device, so it can't encrypt. {remedy}")
    return _session(holder | {"access_token": token})


async def register_with_secret(api: Api, name: str, password: str, secret: str) -> Session:
    try:
        nonce = (await api.call("GET", "register", under=_SYNAPSE_ADMIN))["nonce"]
        signed = "\0".join([nonce, name, password, "notadmin"])
        mac = hmac.new(secret.encode(), signed.encode(), "sha1").hexdigest()
        request = {"nonce": nonce, "username": name, "password": password, "admin": False, "mac": mac}
        return _session(await api.call("POST", "register", under=_SYNAPSE_ADMIN, body=request))
    except Refused as refusal:
        remedy = "matrix.shared_secret must be Synapse's registration_shared_secret."
        raise _not_registered(name, refusal, remedy) from None


async def register_with_token(api: Api, name: str, password: str, token: str) -> Session:
    request: Json = {"username": name, "password": password, "initial_device_display_name": DEVICE_NAME}
    untried: dict[str, Json] = {"m.login.registration_token": {"token": token}, "m.login.dummy": {}}
    while True:
        try:
            return _session(await api.call("POST", "register", body=request))
        except Refused as refusal:
            stage = None if refusal.code else _next_stage(refusal.answer, set(untried))
            if stage is None:
                remedy = (
                    "matrix.registration_token must be good for eight accounts, on a homeserver that asks "
                    "for nothing else (no e-mail, captcha or terms)."
                )
                raise _not_registered(name, refusal, remedy) from None
            request["auth"] = {"type": stage, "session": refusal.answer.get("session"), **untried.pop(stage)}


def _next_stage(challenge: Json, possible: set[str]) -> str | None:
    for flow in challenge["flows"]:
        left: list[str] = [stage for stage in flow["stages"] if stage not in challenge.get("completed", ())]
        if left and possible.issuperset(left):
            return left[0]
    return None


def _not_registered(name: str, refusal: Refused, remedy: str) -> Problem:
    if refusal.code == "M_USER_IN_USE":
        return NameTaken(f"The name {name} is taken on this homeserver. Choose another matrix.prefix.")
    return Problem(f"Can't make the account {name}: {refusal.reason}. {remedy}")
