"""What the model is told of the store: names, codes and dates. No outsider's word is among them."""

import re
from datetime import datetime

from bot.claude.client import Json
from bot.rotation.model import Case
from bot.rotation.waits import wait_of
from bot.store.journal import Entry
from bot.store.work import Work
from bot.views.chat import last_reply

# A journal fact is passed on only under one of these names, and only if it looks like a code.
_CODED = (
    *("intent", "result", "template", "basis", "reason", "trouble", "operation", "step", "code"),
    *("at", "until", "expires_on", "next_attempt_on", "proposal", "appointment", "action"),
    *("verified", "compromised", "expired", "service"),
)
_CODE = re.compile(r"[\w.:+-]{1,40}", re.ASCII)


def local(work: Work, moment: datetime | None) -> str | None:
    return f"{moment.astimezone(work.now.tzinfo):%Y-%m-%dT%H:%M}" if moment else None


def row(work: Work, case: Case) -> Json:
    """What is empty is left out."""
    connection, wait = case.connection, wait_of(case, work.policy, work.now)
    known: Json = {
        "name": connection.name,
        "status": case.status,
        "expires_on": connection.expires_on,
        "protocol": connection.protocol,
        "direction": connection.direction,
        "test": connection.test,
        "contacts": connection.recipients,
        "bounced": connection.bounced,
        "archived": bool(connection.archived_at),
        "starts_on": not (case.open or connection.archived_at)
        and work.policy.starts_on(connection),
        "open_proposals": sorted(case.questions),
    }
    if wait:
        known |= {
            "waiting_for": wait.reason,
            "owner": wait.owner,
            "deadline": local(work, wait.deadline),
            "late": wait.late(work.now),
        }
    if rotation := case.shown:
        reply = rotation.replied_at and last_reply(work, connection.id)
        known |= {
            "emailed_at": local(work, rotation.emailed_at),
            "reminders": rotation.reminders,
            "replied_at": local(work, rotation.replied_at),
            "reply_intent": reply and reply.facts.get("intent"),
            "promised_for": rotation.promised_for,
            "last_login": rotation.last_login,
            "confirmation": rotation.confirmation,
            "approval": case.request and case.request.state,
            "activation_agreed_for": local(work, rotation.scheduled_for),
            "activation": rotation.activation,
            "activated_at": local(work, rotation.activated_at),
            "old_key_retired": bool(rotation.retired_at),
            "escalation": rotation.escalation,
            "compromised": rotation.compromised,
        }
    return {name: value for name, value in known.items() if value}


def event(work: Work, entry: Entry) -> Json:
    facts = entry.facts
    coded = {
        name: facts[name]
        for name in _CODED
        if facts.get(name) is not None and _CODE.fullmatch(str(facts[name]))
    }
    return {"when": local(work, entry.at), "event": entry.event, "by": entry.actor, **coded}
