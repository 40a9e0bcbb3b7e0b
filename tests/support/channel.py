"""A job's channel that keeps what it is told."""

from dataclasses import dataclass, field

from agents.jobs.channel import Usage


@dataclass
class RecordedChannel:
    doing: list = field(default_factory=list)
    usage: Usage = field(default_factory=Usage)
    waiting: list = field(default_factory=list)
    requests_allowed: int = 1000

    async def may_spend(self):
        return self.usage.requests < self.requests_allowed

    def progress(self, doing):
        self.doing.append(doing)

    def spent(self, usage):
        self.usage += usage

    def remarks(self):
        heard, self.waiting = self.waiting, []
        return heard
