import itertools
import json

import pytest

from bot.agents.orchestrator.main import Orchestrator
from bot.demo.claude import ClaudeStandIn, Say, Use
from bot.store import runs
from tests.desk import OPERATOR

COMPLEX = Say({"route": "complex", "answer": "", "show": "nothing"})


def simple(answer, show="nothing"):
    return Say({"route": "simple", "answer": answer, "show": show})


def act(action, *names, at=None):
    return ("act", {"action": action, "connections": list(names), "at": at})


def reading(intent, sentence, **rest):
    usual = {"promised_for": None, "confidence": 0.95, "draft": ""}
    return Say({"intent": intent, "sentence": sentence} | usual | rest)


class Team:
    """A desk whose orchestrator talks to the stand-in through the real client."""

    def __init__(self, desk, claude):
        self.desk, self.claude = desk, claude
        self.orchestrator = Orchestrator(desk.store)
        self._keys = itertools.count()

    async def restart(self, **claude):
        await self.orchestrator.close()
        self.desk.restart(claude=self.claude.settings | claude)
        self.orchestrator = Orchestrator(self.desk.store)

    async def say(self, text, *steps, by=OPERATOR, chat=1, key=None):
        self.claude.script(*steps)
        person, key = self.desk.settings.person(by), key or str(next(self._keys))
        answer = await self.orchestrator.chat(person, chat, text, key=key)
        await self.desk.settle()
        return answer.text

    async def using(self, *calls, text="Go on.", **who):
        """The large model makes these calls, then claims success."""
        return await self.say(text, COMPLEX, Use(list(calls)), Say("All done."), **who)

    async def read(self, connection, text, *steps):
        self.claude.script(*steps)
        return await self.orchestrator.read_reply(connection, text)

    @property
    def given(self):
        return json.loads(self.claude.requests[-1]["messages"][0]["content"])

    @property
    def results(self):
        return [
            json.loads(one["content"])
            for one in self.claude.requests[-1]["messages"][-1]["content"]
        ]

    @property
    def sent(self):
        return json.dumps(self.claude.requests, ensure_ascii=False)

    @property
    def runs(self):
        return self.desk.store.read(lambda work: runs.latest(work.tx, 1000))


@pytest.fixture
async def claude():
    async with ClaudeStandIn() as stand_in:
        yield stand_in


@pytest.fixture
async def team(make_desk, claude):
    team = Team(make_desk(claude=claude.settings, policy={"bulk_limit": 3}), claude)
    yield team
    await team.orchestrator.close()
    assert claude.refused == []
