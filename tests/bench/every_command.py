"""Each command through chat and the command line, on a small home and with 1,000 teams and 100,000 cards.

Chat is timed from a person's client, in an encrypted DM, to the first answer. Commands that change something
are timed in pairs that undo each other. Each figure is a median, and the whole list goes to standard error.
"""

import sys
import time
from collections import defaultdict
from statistics import median

from tests.bench.stage import on_synapse
from tests.bench.table import Row, show
from tests.support.large_home import fill
from tests.support.patchroom import broken_repo, cli, open_office
from tests.support.record import transaction

ROUNDS = 5
CHAT = (
    *("help", "teams", "rollup", "diff", "plan", "approvals", "cost", "autodispose dry", "tokens"),
    *("watch 1h", "watch off", "pause all", "resume all", "console", "console off"),
    *("board calc", "status calc-1", "patch calc-1", "log calc-1", "proof calc-1", "cost calc"),
    *("locate calc add subtracts", "recall calc add subtracts", "decide calc We keep add.", "decisions calc"),
    *("settings calc", "set calc timeout 9m", "set calc timeout", "blueprint calc", "history calc"),
    *("link calc-3 after calc-2", "unlink calc-3 after calc-2", "link calc-3 after calc-2"),
    *(
        "dispatch calc Round the halves\nafter: calc-2",
        "guest calc @guest:localhost",
        "revoke @guest:localhost",
    ),
)


async def in_chat(dm):
    took = defaultdict(list)
    for command in CHAT * ROUNDS:
        began = time.perf_counter()
        answer = await dm.ask(f"!{command}")
        took[command.partition("\n")[0]].append(time.perf_counter() - began)
        assert "Write: !" not in answer.body and "There is no" not in answer.body, (command, answer.body)
        dm.person.seen.clear()
    return took


def in_shell(home, folder, repo):
    bundle = folder / "proof.json"
    bundle.write_text(cli("proof", "calc-1", "--home", home).stdout)
    commands = {
        "--help": ("--help",),
        "proof": ("proof", "calc-1", "--home", home),
        "verify": ("verify", bundle),
        "blueprint check": ("blueprint", "check", next(home.glob("blueprints/calc*.team.yaml"))),
        "locate": ("locate", repo, "add subtracts"),
        "check": ("check", repo, "--base", "main~1", "--head", "main"),
        "doctor": ("doctor", "--home", home),
        "backup": ("backup", folder / "backup", "--home", home),
        "restore": ("restore", folder / "backup", "--home", folder / "restored"),
    }
    took = defaultdict(list)
    for name, arguments in commands.items():
        for _ in range(1 if name in ("backup", "restore") else 3):
            began = time.perf_counter()
            done = cli(*arguments)
            took[name].append(time.perf_counter() - began)
            assert done.returncode == 0, (name, done.stdout, done.stderr)
    return took


def summary(what, took):
    medians = sorted(((1000 * median(seconds), name) for name, seconds in took.items()), reverse=True)
    print(what, *(f"{ms:8.0f} ms  {name}" for ms, name in medians), sep="\n", file=sys.stderr)
    slowest = ", ".join(f"`{name.split()[0]}` {ms:,.0f}" for ms, name in medians[:3])
    return Row(
        f"{what}: the median command, and the slowest", f"{median(m for m, _ in medians):.0f} ms; {slowest}"
    )


@on_synapse
async def measure(synapse, folder):
    async with open_office(synapse, folder / "home", matrix={"encrypt_rooms": True}) as office:
        home, repo = office.bots.home, broken_repo(folder / "calc")
        room = await office.team("calc", repo, "keep")
        await room.send("!fix")
        await office.owner.react(await room.expect("approval"), "👍")
        await room.expect("summary")
        await room.send("!fix Something that takes a model")
        await room.expect("blocked")
        await office.dm.ask("!dispatch calc Another\nafter: calc-2")
        rows = []
        for size in ("small", "large"):
            if size == "large":
                await office.bots.stop()
                with transaction(home / "patchroom.db") as tx:
                    fill(tx)
                await office.bots.start()
            (folder / size).mkdir()
            rows.append(summary(f"Chat, {size} home", await in_chat(office.dm)))
            rows.append(summary(f"Command line, {size} home", in_shell(home, folder / size, repo)))
        return rows


if __name__ == "__main__":
    show(measure())
