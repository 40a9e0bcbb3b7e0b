"""How a change of rights reads."""

from bot.commands.replies import Granted, Revoked
from bot.wording.phrases import duration
from bot.wording.text import Text, t
from bot.wording.word import word
from storage.grants import Rank

_MAY = {Rank.MAINTAINER: "ask, steer and approve", Rank.MEMBER: "ask and steer", Rank.GUEST: "talk and read"}


@word.register
def _(message: Granted) -> Text:
    grant = message.grant
    return t(
        "{0} is invited to {1} as a **{2}**{3}, and can {4}. `!revoke {0}` ends that.",
        grant.person,
        message.team or "every team",
        grant.rank.name.lower(),
        f" for {duration(message.seconds)}" if message.seconds else "",
        _MAY[grant.rank],
    )


@word.register
def _(message: Revoked) -> Text:
    return t("{} no longer has rights on {}.", message.person, message.team or "any team")
