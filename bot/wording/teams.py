"""How a team's life and settings read."""

from agents.messages.rooms import Notice
from agents.messages.teams import Answered, GateQuestion, SpunUp, StillTrying, Surveyed, TornDown, Trouble
from bot.commands.replies import Setting, SettingChanged, SettingList, TeamLine, TeamList
from bot.wording.phrases import allowance, clipped, count, duration, short, some, tail
from bot.wording.text import Text, bullets, joined, lines, link, mentions, sentences, t, text
from bot.wording.word import word

# Commits and merges since then may have turned it.
_GATES = {"green": "gate was green at set-up", "red": "gate was red at set-up", "blocked": "gate can't run"}


@word.register
def _(message: Notice) -> Text:
    return text(message.text[:4000])


@word.register
def _(message: Trouble) -> Text:
    return sentences(mentions(message.people), message.text[:4000])


@word.register
def _(message: SpunUp) -> Text:
    return lines(
        t("**{}** is up, on `{}`.", message.team, message.source),
        "It is a standing team."
        if message.keep
        else t(
            "It is disposable: `!autodispose` removes it once its work is done. `!set {} keep on` keeps it.",
            message.team,
        ),
        t("It spends at most {} a day on models; `!cost` has more.", allowance(message.budget)),
        sentences(
            "You are invited to its room, where it is trying the gate.", link("Open the room", message.room)
        ),
    )


@word.register
def _(message: StillTrying) -> Text:
    return lines(
        t("Still trying the gate of **{}**: `{}`.", message.team, clipped(message.gate, 400)),
        message.setup
        and t(
            "The first time, set-up comes before it and can take minutes: `{}`.", clipped(message.setup, 400)
        ),
        "I'll say here how it ends, and you can already give the team work.",
    )


@word.register
def _(message: Surveyed) -> Text:
    result = message.result
    found = t(
        "{}: **The gate is {}** on `{}` at {}{}, in {}.",
        message.team,
        result.state,
        message.branch,
        short(result.commit),
        f": {count(result.passed, 'test')} passed, {len(result.failed):,} failed" if result.per_test else "",
        duration(max(1, round(result.seconds))),
    )
    gate = t(
        "It is `{}`{}.",
        clipped(message.gate, 400),
        message.detected_from and f", detected from {message.detected_from}",
    )
    if result.state == "red":
        failing = t("Failing: {}.", some([*result.failed_commands, *result.failed]))
        key = "gate" if all(command in message.gate for command in result.failed_commands) else "compile"
        onward = t(
            '`!fix` tries to make it green, and `!log` shows the output. Wrong command? `!set {} "…"`', key
        )
        meanwhile = result.per_test and t(
            "Other work needn't wait: `!fix TEXT` and `!check BRANCH` tell old failures from new ones."
        )
        return lines(found, gate, failing, not result.failed and tail(result.output, 8), onward, meanwhile)
    onward = t("Say what is wrong with `!fix TEXT`, or prove a branch with `!check BRANCH`.")
    if message.on_github:
        onward = sentences(
            onward, t("The label `patchroom` on GitHub starts a fix or a review, as does `!fix #N`.")
        )
    if not message.has_model:
        onward = sentences(
            onward, t("With no model, I can locate a fault and mend a red gate, but not write code.")
        )
    return lines(found, gate, onward)


@word.register
def _(message: GateQuestion) -> Text:
    return lines(
        t(
            "{} **The gate of {} can't run.** {}",
            mentions(message.people),
            message.team,
            message.reason[:2000],
        ),
        tail(message.output),
        message.gate and t("The gate is `{}`.", clipped(message.gate, 400)),
        t('What should it run? After `!set gate "…"` or `!set setup "…"` I try again.'),
        message.output and t("`!log {}` has more of the output.", message.team),
    )


@word.register
def _(message: TornDown) -> Text:
    return sentences(
        t(
            "**{}** is torn down. `{}` is untouched, and `!proof CARD` still works.",
            message.team,
            message.source,
        ),
        message.saved and t("Unmerged commits are saved in the git bundle `{}`.", message.saved),
    )


@word.register
def _(message: TeamList) -> Text:
    if not message.teams:
        return t("No teams yet. Start one with `!spinup NAME REPO`.")
    more = message.more and t("Also {}.", some(message.more, 200))
    return lines(
        count(len(message.teams) + len(message.more), "team"), bullets(map(_team, message.teams)), more
    )


def _team(team: TeamLine) -> Text:
    source = t("`{}`", clipped(team.source, 150))
    parts = [
        t("**{}**", team.name),
        source,
        _GATES.get(team.gate),
        team.keep and "standing",
        link("room", team.room),
    ]
    return joined(parts, " · ")


@word.register
def _(message: SettingList) -> Text:
    people = (f"{grant.person}: {grant.rank.name.lower()}" for grant in message.people)
    return lines(
        t("**{}**, on `{}`", message.team, message.source),
        bullets(map(_setting, message.settings), most=len(message.settings)),
        "People",
        bullets(people),
        t("Change one with `!set {} KEY VALUE`.", message.team),
    )


@word.register
def _(message: SettingChanged) -> Text:
    changed = t("{} · {}.", message.team, _setting(message.setting))
    return sentences(changed, message.trying and "Trying the gate again.")


def _setting(setting: Setting) -> Text:
    unset = "as the build files say" if setting.key in ("gate", "setup", "compile") else "not set"
    value = t("`{}`", clipped(setting.value, 1000)) if setting.value else unset
    return t("**{}**: {} ({})", setting.key, value, setting.origin)


@word.register
def _(message: Answered) -> Text:
    if message.by_model:
        return text(message.text[:6000])
    return lines("With no model, I can only quote the record:", bullets(message.text.splitlines()))
