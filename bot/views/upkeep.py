"""What a restored installation holds back."""

from dataclasses import asdict

from bot.locales.texts import Texts
from bot.store import appointments, connections, outbox
from bot.store.work import Work
from bot.views import actions
from bot.views.message import paragraphs, section


def held_back(work: Work, t: Texts) -> str:
    queued = []
    for owed in outbox.pending(work.tx):
        rotation = getattr(owed.effect, "rotation", None)
        if owed.connection_id and (rotation is None or work.case_of(rotation)):
            connection = connections.get(work.tx, owed.connection_id)
            what = t("upkeep.effect", to=connection.recipients, **asdict(owed.effect))
            queued.append(t("common.about", name=connection.name, what=what))
    deferred = [
        t("action.later", at=one.at, what=actions.describe(work, t, one.action))
        for one in appointments.upcoming(work.tx)
    ]
    return paragraphs(
        section(t, t("upkeep.queued"), queued) or t("upkeep.nothing_queued"),
        section(t, t("upkeep.deferred"), deferred),
    )
