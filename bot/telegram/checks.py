"""What `releve doctor` and `releve init` ask Telegram. Nothing here consumes an update."""

from contextlib import aclosing
from dataclasses import dataclass
from urllib.parse import urlsplit

from bot.config import Network, Settings, Telegram
from bot.faults import Deferred, Refusal, Rejected, Unavailable
from bot.telegram.api import Api


@dataclass(frozen=True, slots=True)
class Writer:
    id: int  # Negative for a group.
    name: str
    username: str | None


async def check(settings: Settings) -> list[Refusal]:
    """Every fault found, each with its remedy. People see "typing" for a moment, and no message."""
    assert settings.telegram
    try:
        async with aclosing(Api(settings.telegram, settings.network)) as api:
            return await _faults(api, settings, settings.telegram.group_id)
    except Refusal as refusal:
        return [refusal]
    except (Unavailable, Deferred, Rejected) as error:
        return [Refusal("telegram.no_answer", cause=str(error))]


async def _faults(api: Api, settings: Settings, group: int | None) -> list[Refusal]:
    bot, faults = (await api.me()).username, []
    if webhook := await api.webhook():  # Its path is a secret of whoever set it.
        faults.append(Refusal("telegram.webhook", host=urlsplit(webhook).hostname))
    chats = {person.telegram_id: person.name for person in settings.people} | {group: ""}
    for chat in filter(None, chats):
        try:
            await api.reach(chat)
        except Rejected as refusal:
            code = "telegram.not_started" if chats[chat] else "telegram.not_in_group"
            faults.append(Refusal(code, person=chats[chat], bot=bot, cause=str(refusal)))
        except Deferred:
            if chat not in api.upgraded:
                raise
            faults.append(Refusal("telegram.group_upgraded", group=api.upgraded[chat]))
    return faults


async def writers(settings: Telegram, network: Network) -> list[Writer]:
    """The people and groups that wrote to the bot in the last day, while no daemon read it."""
    try:
        async with aclosing(Api(settings, network)) as api:
            batch = await api.updates(None, 0)
    except (Unavailable, Deferred, Rejected) as error:
        raise Refusal("telegram.no_answer", cause=str(error)) from None
    found: dict[int, Writer] = {}
    for message in (update.get("message", {}) for update in batch):
        for who in filter(None, (message.get("from"), message.get("chat"))):
            name = " ".join(filter(None, map(who.get, ("title", "first_name", "last_name"))))
            found.setdefault(who["id"], Writer(who["id"], name, who.get("username")))
    return list(found.values())
