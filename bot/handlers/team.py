"""Who is served, and where: the configured people, in private or in the team's group."""

from bot.agents import notices
from bot.config import Person
from bot.rotation.effects import News
from bot.store import marks
from bot.store.database import Store
from bot.store.work import Work
from bot.telegram.api import Api
from bot.telegram.incoming import Incoming
from bot.views.message import texts_for

_UPGRADED = "telegram_group:"


class Team:
    def __init__(self, store: Store, api: Api) -> None:
        assert store.settings.telegram
        self._store = store
        self._api = api
        self.people = {p.telegram_id: p for p in store.settings.people if p.telegram_id}
        self._configured = store.settings.telegram.group_id
        self._mark = f"{_UPGRADED}{self._configured}"
        self._recorded: int | None = store.read(lambda work: marks.get(work.tx, self._mark))
        if self._configured and self._recorded:
            api.upgraded[self._configured] = self._recorded

    @property
    def group(self) -> int | None:
        return self._configured and self._api.upgraded.get(self._configured, self._configured)

    def member(self, user: int) -> Person | None:
        return self.people.get(user)

    def serves_in(self, chat: int) -> bool:
        return chat in self.people or chat in (self._configured, self.group)

    def turn_away(self, incoming: Incoming) -> str:
        person = self.member(incoming.user)
        t = texts_for(self._store.settings, person)
        if person:
            return t("telegram.other_group", chat=incoming.chat)
        return t("telegram.stranger", user=incoming.user)

    async def record_upgrade(self) -> None:
        """The settings still hold the old id, so the new one must outlive a restart."""
        if (group := self.group) not in (self._configured, self._recorded):
            await self._store.run(self._record, group)
            self._recorded = group

    def _record(self, work: Work, group: int | None) -> None:
        marks.put(work.tx, self._mark, group)
        work.record("telegram.group_moved", group=group)
        notices.tell_operators(work, News("telegram.new_group_id", facts={"group": group}))
