"""One attempt at a change by an ACP agent, in the sandbox."""

import asyncio
import re
import shlex
import socket
from contextlib import AsyncExitStack
from functools import partial

from acp import RequestError

from agents.coders.acp.presets import Route, arguments_of, check_pairing, preset_of, variables_of
from agents.coders.acp.relay import ModelRelay
from agents.coders.acp.run_tools import RunTools
from agents.coders.acp.session import Session
from agents.coders.acp.upstream import Upstream
from agents.coders.assignment import Claim, carry_out
from agents.coders.endpoint import ContextFull
from agents.coders.prompts import one_line, render
from agents.coders.tasks import Assignment, Attempt
from agents.coders.workbench import Workbench
from agents.jobs.channel import Channel
from agents.workspace.guest import Guest, Installed, find_installed
from agents.workspace.outcome import Outcome
from agents.workspace.ports import Ports
from agents.workspace.recipe import Recipe
from agents.workspace.relay import Relay
from agents.workspace.workspace import Workspace
from config.coders import Coder
from config.model import ModelSettings
from config.problem import Problem
from config.redaction import Redactor, end_of

_SIGN_IN_NEEDED = -32000


async def code(
    settings: ModelSettings,
    coder: Coder,
    assignment: Assignment,
    workspace: Workspace,
    recipe: Recipe,
    channel: Channel,
) -> Attempt:
    installed = await asyncio.to_thread(find_installed, coder.acp[0], arguments_of(coder))
    upstream = None
    if not coder.signs_in_itself:
        upstream = await asyncio.to_thread(Upstream.of, settings)
        check_pairing(coder, upstream)
    work = partial(_work, settings, coder, installed, upstream)
    return await carry_out(assignment, workspace, recipe, channel, work, agent=True)


async def _work(
    settings: ModelSettings,
    coder: Coder,
    installed: Installed,
    upstream: Upstream | None,
    bench: Workbench,
    task: str,
) -> Claim:
    limits, channel = settings.model_limits, bench.channel
    if not await channel.may_spend():
        return Claim(stopped="budget")
    channel.progress(f"starting {one_line(coder.acp[0], 60)}")
    session = Session(
        bench.tree.inside, limits, channel, relayed=bool(upstream), remembers=preset_of(coder).remembers
    )
    async with AsyncExitStack() as stack:
        ports = await stack.enter_async_context(Ports(sandboxed=bench.workspace.sandboxed))
        route, variables, web = None, {}, Relay([], bench.recipe.egress)
        if upstream:
            relay = ModelRelay(upstream, session)
            route = Route(upstream, ports.open(relay.serve), relay.key, limits.context)
        if coder.network:
            variables = web.open(ports) | dict.fromkeys(("NO_PROXY", "no_proxy"), "127.0.0.1,localhost")
        tools = RunTools(channel, session.close_step)
        server = tools.entry(ports.open(tools.serve))
        ours, theirs = map(stack.enter_context, socket.socketpair())
        running = asyncio.create_task(
            bench.tree.run(
                f"exec {shlex.join(installed.command)}",
                env=variables | variables_of(coder, route),
                timeout=limits.time + 60,
                guest=Guest(theirs, installed.visible, ports),
            )
        )
        talking = asyncio.create_task(session.converse(ours, f"{render('agent')}\n\n{task}", server))
        ending = await _watch(session, running, talking, limits.time)
    # The agent has read its variables, and one that signs in by itself has its secret among them.
    hide = Redactor(coder.env.values() if coder.network else ()).text
    return _claim(
        session, hide(session.summary or session.activity.said), hide(_trouble(coder, bench, ending, web))
    )


async def _watch(
    session: Session, running: asyncio.Task[Outcome], talking: asyncio.Task[None], seconds: int
) -> Outcome | RequestError | ConnectionError | None:
    """How the agent broke off, if it did. No process of its own is left afterwards."""
    tasks = (running, talking, asyncio.create_task(session.halted.wait()))
    try:
        done, _ = await asyncio.wait(tasks, timeout=seconds, return_when=asyncio.FIRST_COMPLETED)
        if not done:
            session.stop("time")
        if session.halted.is_set():
            return None
        return talking.result() if talking.done() else running.result()
    except (RequestError, ConnectionError) as error:
        return error
    finally:
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)


def _trouble(
    coder: Coder, bench: Workbench, ending: Outcome | RequestError | ConnectionError | None, web: Relay
) -> str:
    match ending:
        case None:
            return ""
        case Outcome():
            said = one_line(end_of(ending.output, 400), 400)
            did = f"ended with exit status {ending.exit_code}{f' ({said})' if said else ''}."
            did += f" {ending.cap_message(bench.recipe)}"
        case RequestError(code=code) if code == _SIGN_IN_NEEDED:
            did = "wants its own sign-in, which takes `network: true`, no `model`, and its token in `env`."
        case RequestError():
            did = f"failed ({one_line(f'{ending} {ending.data or str()}', 400)})."
        case ConnectionError():
            did = "broke off the conversation."
    return f"The agent `{shlex.join(coder.acp)}` {did.strip()}{web.refusals()}"


def _claim(session: Session, said: str, trouble: str) -> Claim:
    """An agent ends its turn in the same way whether it succeeded or gave up, so only the diff decides."""
    stopped = session.stopped
    if isinstance(session.failure, ContextFull) and session.steps:
        stopped = stopped or "tokens"
    elif session.failure and stopped in ("", "time"):
        raise session.failure
    elif trouble and not session.steps:
        raise Problem(f"{trouble} Check the coder's `acp`, `model` and `env` in patchroom.yaml.")
    subject = ""
    if named := re.search(r"(?im)^[*# ]*subject[*]*:[* ]*(.+)$", said):
        subject, said = named[1].strip("*` \r"), said[named.end() :]
    return Claim(subject=subject, summary=f"{said.strip()}\n\n{trouble}".strip(), stopped=stopped)
