"""Audit: the journal's chain, evidence and the report."""

import re
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from bot.cli import context
from bot.cli.claim import claimed
from bot.cli.context import Json, Name, print_json
from bot.cli.parser import App
from bot.cli.progress import working
from bot.faults import Refusal

if TYPE_CHECKING:
    from bot.locales.texts import Texts
    from bot.rotation.model import Rotation
    from bot.store.journal import Head
    from bot.store.work import Work

app = App()
audit = App(help="Check the journal, or an evidence archive.")
app.add_typer(audit, name="audit")

Language = Annotated[Literal["fr", "en"] | None, typer.Option(help="Yours, if left out.")]


@audit.command()
def verify(
    archive: Annotated[
        Path | None, typer.Argument(help="From `evidence`; the database if left out.")
    ] = None,
    head: Annotated[
        str | None,
        typer.Option(metavar="SEQ:HASH", help="From a briefing: finds a cut or rewritten journal."),
    ] = None,
    json: Json = False,
) -> None:
    """Find an edited, removed or reordered journal entry."""
    from bot.store.audit import verify_archive, verify_journal

    here, expected = context.current, None if head is None else _head(head)
    store = None if archive else here.store
    try:
        with working("progress.verify"):
            if store:
                found = store.read(lambda work: verify_journal(work.tx, expected))
            elif archive:
                found = verify_archive(archive, expected)
    except Refusal as fault:
        if json:
            print_json([{"ok": False, "fault": fault.code.removeprefix("audit."), **fault.facts}])
        raise
    if json:
        text = f"{found.head.seq}:{found.head.hash}"
        print_json([{"ok": True, "entries": found.entries, "head": text}])
        return
    print(here.texts("audit.intact", archive=archive, entries=found.entries, head=found.head))
    if expected is None or (archive and expected != found.head):
        print(here.texts("audit.unanchored", archive=archive))


@app.command()
def evidence(
    name: Name,
    output: Annotated[
        Path | None, typer.Option(metavar="FILE", help="evidence-REFERENCE.zip if left out.")
    ] = None,
    rotation: Annotated[
        str | None, typer.Option(metavar="REFERENCE", help="The latest if left out.")
    ] = None,
    language: Language = None,
) -> None:
    """Write one rotation's evidence. A ZIP archive holds its timeline, mails and approval."""
    from bot.rotation.people import UNIDENTIFIED, Channel
    from bot.store import audit, journal
    from bot.views.evidence import gather

    here = context.current
    chosen, others = here.store.read(_rotations, name, rotation)
    with working("progress.evidence"):
        gathered = here.store.read(gather, _texts(language), chosen)
    path = output or Path(f"evidence-{chosen.reference}.zip")
    # An auditor's login may read without being one of the team's; the export is journaled anyway.
    reader = here.person.acting(Channel.CLI) if here.person else UNIDENTIFIED

    def seal(work: Work) -> Head:
        facts = audit.seal_of(gathered.files, gathered.shown)
        login = context.system_user()
        work.by(reader).record(audit.SEAL, chosen, reference=chosen.reference, login=login, **facts)
        return journal.head(work.tx)

    with claimed(path) as file, working("progress.evidence"):
        head = here.store.write(seal)
        parts = file, gathered.files, gathered.shown, head.seq
        here.store.read(lambda work: audit.write_archive(work.tx, *parts))
        file.flush()
        audit.verify_archive(path, head)
    print(here.texts("audit.written", reference=chosen.reference, path=path, head=head))
    if others:
        print(here.texts("audit.other_rotations", all=others))


@app.command()
def report(
    output: Annotated[Path, typer.Option(metavar="FILE", help="The HTML page to write.")],
    language: Language = None,
) -> None:
    """Write the auditor's report. It shows keys within policy, expiries and proofs."""
    from bot.views.report import html

    here = context.current
    store, t = here.store, _texts(language)
    with working("progress.report"):
        content, share = store.read(html, t)
    # Last month's report may be replaced, but not the table or the settings by a slip of the hand.
    if output.is_file() and output.suffix.lower() not in (".html", ".htm"):
        raise Refusal("refusal.file_exists", path=str(output))
    output.write_bytes(content)
    print(here.texts("report.written", path=output, share=share))


def _head(text: str) -> Head:
    from bot.store.journal import Head

    if not (found := re.fullmatch(r"(\d{1,12}):([0-9a-f]{64})", "".join(text.lower().split()))):
        raise Refusal("audit.bad_head")
    return Head(int(found[1]), found[2])


def _texts(language: str | None) -> Texts:
    from bot.locales.texts import texts_in
    from bot.rotation import model

    here = context.current
    return texts_in(model.Language(language), here.settings.timezone) if language else here.texts


def _rotations(work: Work, name: str, reference: str | None) -> tuple[Rotation, list[Rotation]]:
    """The one that is asked for, and the connection's others."""
    from bot.store import connections, rotations

    connection = connections.get(work.tx, connections.named(work.tx, name))
    if not (history := rotations.history(work.tx, connection.id)):
        raise Refusal("audit.no_rotation", name=connection.name)
    wanted = (reference or history[-1].reference).strip().upper()
    for one in history:
        if one.reference == wanted:
            return one, [other for other in history if other is not one]
    raise Refusal("audit.which_rotation", name=connection.name, wanted=wanted, all=history)
