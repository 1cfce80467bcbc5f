"""A connection as a row of the team's table, and what an import did."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Any

from bot.locales.texts import Texts
from bot.rotation.details import EDITABLE
from bot.rotation.model import Case, Connection, Protocol, Status
from bot.rotation.progress import STEPS, Progress, progress_of
from bot.store.work import Work
from bot.views import status
from bot.views.message import MAX_LISTED, Message, paragraphs, section, shortened, texts_for


@dataclass(slots=True)
class Imported:
    added: list[tuple[Connection, Progress]] = field(default_factory=list)
    changed: list[tuple[Connection, dict[str, Any]]] = field(default_factory=list)
    unchanged: int = 0
    outdated: list[Connection] = field(default_factory=list)  # Their expiry date was kept.
    archived: list[Connection] = field(default_factory=list)  # They stay so.
    ignored: list[str] = field(default_factory=list)


def values(work: Work, case: Case) -> dict[str, Any]:
    progress = progress_of(case, work.now)
    fields = {name: getattr(case.connection, name) for name in EDITABLE}
    return fields | {name: getattr(progress, name) for name in STEPS}


def outlook(work: Work, t: Texts, case: Case) -> str:
    """How the status is known, and in whose hands the row is."""
    return t("common.about", name=status.label(t, case), what=status.outlook(work, t, case))


def rows(work: Work) -> list[dict[str, Any]]:
    t = texts_for(work.settings)
    return [values(work, case) | {"outlook": outlook(work, t, case)} for case in work.cases()]


def report(t: Texts, imported: Imported, *, dry_run: bool, limit: int = MAX_LISTED) -> Message:
    added, changed, outdated = imported.added, imported.changed, imported.outdated
    counts = {"added": len(added), "changed": len(changed), "unchanged": imported.unchanged}
    statuses = Counter(p.status for new, p in added if new.protocol is Protocol.SFTP)
    remarks = t(
        "table.remarks",
        begun=statuses[Status.EMAILED] + statuses[Status.WAITING] + statuses[Status.CONFIRMED],
        escalated=statuses[Status.ESCALATED],
        no_contact=sum(new.protocol is Protocol.SFTP and not new.contacts for new, _ in added),
        ignored=imported.ignored,
    )
    new = [
        t("table.new_row", new=connection, status=progress.status)
        for connection, progress in added[:MAX_LISTED]
    ]
    edits = [
        t("common.about", name=connection.name, what=t("field.values", values=_brief(changes)))
        for connection, changes in changed[:limit]
    ]
    kept = [connection.name for connection in outdated[:limit]]
    archived = [connection.name for connection in imported.archived[:limit]]
    body = paragraphs(
        section(t, t("table.added"), new, len(added)),
        section(t, t("table.changed"), edits, len(changed)),
        section(t, t("table.outdated"), kept, len(outdated)),
        section(t, t("table.archived"), archived, len(imported.archived)),
        remarks,
    )
    return Message(t("table.imported", dry_run=dry_run, **counts), body)


def _brief(changes: dict[str, Any]) -> dict[str, Any]:
    notes = " ".join(changes.get("notes", "").split())
    return changes | {"notes": shortened(notes, 60)} if notes else changes
