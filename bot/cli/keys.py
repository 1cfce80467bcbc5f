"""`releve key`: keys that go to a platform, or come from one."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, BinaryIO

import typer

from bot.cli import context
from bot.cli.claim import claimed
from bot.cli.context import Json, Name, printable
from bot.cli.parser import App
from bot.faults import Refusal

if TYPE_CHECKING:
    from bot.store.work import Work

app = App(help="Export, import and inspect keys.")


class Format(StrEnum):
    OPENSSH = "openssh"
    PEM = "pem"


@app.command()
def export(
    name: Name,
    output: Annotated[Path, typer.Option(metavar="FILE", help="A new file, or - for a pipe.")],
    format: Annotated[Format, typer.Option(help="pem is for older platforms.")] = Format.OPENSSH,
    previous: Annotated[
        bool, typer.Option("--previous", help="The key to go back to, during a rollback.")
    ] = False,
) -> None:
    """Write an approved private key for the platform. The export is journaled."""
    from bot.agents.technical import custody
    from bot.keys.private import KeyPair
    from bot.store.connections import named

    here = context.current
    actor = here.actor

    def take(work: Work) -> KeyPair:
        return custody.export(work.by(actor), work.case(named(work.tx, name)), previous=previous)

    to_pipe = str(output) == "-"
    with _piped() if to_pipe else claimed(output) as file:
        pair = here.store.write(take)
        file.write(pair.pem() if format is Format.PEM else pair.private)
    done = "key_file.piped" if to_pipe else "cli.key_exported"
    line = here.texts(done, path=output, fingerprint=pair.public.fingerprint)
    print(line, file=sys.stderr if to_pipe else sys.stdout)


@contextmanager
def _piped() -> Iterator[BinaryIO]:
    """For an operator who cannot read the files of the service's user."""
    if sys.stdout.isatty():
        raise Refusal("key_file.terminal")
    yield sys.stdout.buffer
    sys.stdout.buffer.flush()


@app.command("import")
def import_(
    name: Name,
    file: Annotated[Path, typer.Argument(help="Our private key; inbound, their public key.")],
    current: Annotated[
        bool, typer.Option("--current", help="It is the key in use today, not the next one.")
    ] = False,
) -> None:
    """Take in a key that was made before Relève."""
    from bot.agents.advance import advance
    from bot.agents.technical import custody
    from bot.keys.files import read_key
    from bot.store import journal
    from bot.store.connections import named
    from bot.views.journal import lines

    here = context.current
    actor = here.actor
    # The key in use is the one to get rid of, so it may well be weak.
    key = read_key(file, weak_allowed=current)

    def attach(work: Work) -> list[str]:
        connection, start = named(work.tx, name), journal.head(work.tx).seq
        custody.attach(work.by(actor), work.case(connection), key, current=current)
        advance(work, connection)
        return lines(work, here.texts, list(journal.after(work.tx, start)))

    print(printable("\n".join(here.store.write(attach))))


@app.command()
def inspect(
    file: Annotated[Path, typer.Argument(help="A public key: OpenSSH, RFC 4716 or PEM.")],
    json: Json = False,
) -> None:
    """Show a public key's fingerprint, or say why it will not do."""
    from bot.keys.files import read_public_key

    key = read_public_key(file)
    facts = {"fingerprint": key.fingerprint, "algorithm": key.algorithm, "bits": key.bits}
    if json:
        context.print_json([facts])
    else:
        print(context.current.texts("key_file.usable", **facts))
