"""An operator's actions. Each builds the value that a button or a Telegram command would."""

import sys
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Annotated

import typer

from bot.cli import context
from bot.cli.context import Name, printable
from bot.cli.parser import App
from bot.cli.progress import working
from bot.faults import Refusal

if TYPE_CHECKING:
    from bot.store.work import Work

from bot.rotation import actions as do
from bot.rotation import typed

app = App()
_DAY = "2027-03-01, 1/3/2027, tomorrow or +30."


def carry_out(build: Callable[[Work], Sequence[do.Action]]) -> None:
    """Act in one transaction, then print what the journal gained."""
    from bot.agents.perform import perform_all
    from bot.store import outbox
    from bot.store.lock import daemon_is_running
    from bot.views import journal

    here = context.current
    actor, t = here.actor, here.texts

    def act(work: Work) -> tuple[list[str], bool]:
        entries = perform_all(work, build(work), actor)
        return journal.lines(work, t, entries), bool(outbox.busy_connections(work.tx))

    with working("progress.acting"):
        lines, queued = here.store.write(act)
    print(printable("\n".join(lines)) or t("cli.nothing_changed"))
    if queued and not daemon_is_running(here.settings):
        print(t("cli.daemon_stopped"), file=sys.stderr)


def _on(name: str, build: Callable[[int, Work], do.Action]) -> None:
    from bot.store.connections import named

    carry_out(lambda work: [build(named(work.tx, name), work)])


def _option(help: str, metavar: str = "TEXT") -> object:
    return typer.Option(help=help, metavar=metavar)


Contact = Annotated[list[str] | None, _option("Their address; repeat for several.", "ADDRESS")]
Expires = Annotated[str | None, _option(f"When the key in use expires: {_DAY}", "DAY")]
Label = Annotated[str | None, _option("Tells one partner's connections apart.")]
Language = Annotated[str | None, _option("The language of their mails.", "fr|en")]
Protocol = Annotated[str | None, _option("Only sftp is rotated.", "sftp|ftps|pgp|other")]
Direction = Annotated[str | None, _option("outbound: we log in to them.", "outbound|inbound")]
Host = Annotated[str | None, _option("Their server, for the login proof.", "HOST")]
Port = Annotated[str | None, _option("Its port; 22 by default.", "PORT")]
Account = Annotated[str | None, _option("The SFTP user name.")]
Algorithm = Annotated[str | None, _option("For the next key.", "rsa|ed25519|ecdsa")]
Target = Annotated[str | None, _option("manual, simulated, or one of [targets].", "NAME")]
Test = Annotated[bool | None, typer.Option("--test/--no-test", help="Mark it as a rehearsal.")]
Window = Annotated[str | None, _option("When to activate, as 'tue,thu 20:00-23:00'.")]
Freeze = Annotated[str | None, _option("When not to, as '2027-12-20..2028-01-05'.")]


def edit(
    ctx: typer.Context,
    name: Annotated[str, typer.Argument(help="A partner's name.")],
    contact: Contact = None,
    expires: Expires = None,
    label: Label = None,
    language: Language = None,
    protocol: Protocol = None,
    direction: Direction = None,
    host: Host = None,
    port: Port = None,
    account: Account = None,
    algorithm: Algorithm = None,
    target: Target = None,
    test: Test = None,
    window: Window = None,
    freeze: Freeze = None,
) -> None:
    options = ctx.params | {
        "contacts": ";".join(contact) if contact else None,
        "expires_on": expires,
    }
    given = {
        field: str(value)
        for field, value in options.items()
        if value is not None and field not in ("name", "contact", "expires")
    }
    if ctx.info_name == "add":
        carry_out(lambda work: [do.Add(typed.fields(given | {"partner": name}, work.today))])
    elif given:
        _on(name, lambda number, work: do.Set(number, typed.fields(given, work.today)))
    else:
        raise Refusal("cli.nothing_to_set")


app.command("add", help="Add a connection. It needs --expires.")(edit)
app.command("set", help="Change a connection. An empty value clears a field.")(edit)


@app.command()
def scan() -> None:
    """Do now what the daily scan would do."""
    carry_out(lambda work: [do.Scan()])


@app.command()
def rotate(
    name: Annotated[str | None, typer.Argument(help="A partner's name.")] = None,
    compromised: Annotated[
        bool, typer.Option("--compromised", help="Ban the key in use and shorten the deadlines.")
    ] = False,
    everyone: Annotated[
        bool, typer.Option("--all", help="Every partner, as one proposal.")
    ] = False,
) -> None:
    """Start a rotation now."""
    if everyone == bool(name):
        raise Refusal("cli.name_or_all")
    if name:
        _on(name, lambda number, work: do.Rotate(number, compromised))
    else:
        carry_out(lambda work: [do.RotateAll(compromised)])


@app.command()
def remind(
    name: Name, at: Annotated[str | None, _option("Later, as 'tomorrow 9:00'.", "WHEN")] = None
) -> None:
    """Remind the partner, in the rotation's thread."""
    if at:
        _on(name, lambda number, work: do.Later(typed.moment(at, work.now), do.Remind(number)))
    else:
        _on(name, lambda number, work: do.Remind(number))


@app.command()
def probe(name: Name) -> None:
    """Try a real login. It uses the new key or, between rotations, the active one."""
    _on(name, lambda number, work: do.Probe(number))


@app.command()
def confirm(
    name: Name,
    fingerprint: Annotated[
        str | None, _option("Inbound: the one that the partner gave you by phone.", "SHA256:…")
    ] = None,
) -> None:
    """Vouch that the partner installed the key. You then cannot approve it."""
    _on(name, lambda number, work: do.Confirm(number, fingerprint))


@app.command()
def hold(
    name: Name,
    until: Annotated[str | None, _option(f"Only pause reminders, until: {_DAY}", "DAY")] = None,
) -> None:
    """Stop a rotation until it is resumed."""
    _on(name, lambda number, work: do.Hold(number, typed.day(until, work.today) if until else None))


@app.command()
def resume(name: Name) -> None:
    """Set a held or escalated rotation going again."""
    _on(name, lambda number, work: do.Resume(number))


@app.command()
def cancel(
    name: Name,
    next_attempt: Annotated[
        str, typer.Argument(metavar="DAY", help=f"When to start again: {_DAY}")
    ],
) -> None:
    """Drop a rotation, and say when to start again."""
    _on(name, lambda number, work: do.Cancel(number, typed.day(next_attempt, work.today)))


@app.command()
def note(name: Name, text: Annotated[list[str], typer.Argument(help="What to record.")]) -> None:
    """Add a note to the journal."""
    _on(name, lambda number, work: do.Note(number, " ".join(text)))


@app.command()
def schedule(
    name: Name,
    when: Annotated[list[str], typer.Argument(help="'2027-03-01 20:00', in the team's zone.")],
) -> None:
    """Set the agreed time of the activation."""
    _on(name, lambda number, work: do.Schedule(number, typed.moment(" ".join(when), work.now)))


@app.command()
def done(name: Name) -> None:
    """Say that you carried out the checklist."""
    _on(name, lambda number, work: do.Done(number))


@app.command()
def rollback(name: Name) -> None:
    """Go back to the previous key, and reopen the rotation."""
    _on(name, lambda number, work: do.Rollback(number))


@app.command()
def retire(name: Name) -> None:
    """Vouch that the partner gave up the old key. It is then removed here."""
    _on(name, lambda number, work: do.Retire(number))


@app.command()
def archive(name: Name) -> None:
    """Propose to stop all mail and alerts for an ended connection. Its history stays."""
    _on(name, lambda number, work: do.Archive(number))


@app.command()
def unarchive(name: Name) -> None:
    """Take an archived connection up again."""
    _on(name, lambda number, work: do.Unarchive(number))


Number = Annotated[
    int, typer.Argument(metavar="NUMBER", min=1, max=2**31 - 1, help="From `proposals`.")
]


@app.command()
def accept(number: Number) -> None:
    """Carry out a proposal."""
    carry_out(lambda work: [do.Accept(number)])


@app.command()
def reject(number: Number) -> None:
    """Turn a proposal down."""
    carry_out(lambda work: [do.Reject(number)])
