"""`releve mail`: what the daemon would make of a mail."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from bot.cli import context
from bot.cli.context import Json, printable
from bot.cli.parser import App
from bot.faults import Refusal

app = App()
mail_app = App(help="See how a mail would be read.")
app.add_typer(mail_app, name="mail")


@mail_app.command()
def explain(
    files: Annotated[list[Path], typer.Argument(metavar="FILE", help="Mails saved as .eml.")],
    json: Json = False,
) -> None:
    """Show how each mail is sorted. It gives its new text and its keys, and changes nothing."""
    failed = False
    for path in files:
        try:
            facts = _explained(path)
        except (OSError, Refusal) as error:
            print(context.explained(error, path), file=sys.stderr)
            failed = True
            continue
        if json:
            context.print_json([facts])
        else:
            print(printable(context.current.texts("sorting.explained", **facts)), end="\n\n")
    raise typer.Exit(int(failed))


def _explained(path: Path) -> dict[str, object]:
    from bot.keys.redact import redact
    from bot.mail.incoming import read
    from bot.mail.limits import MAX_BYTES
    from bot.mail.sorting import Known, sort

    with path.open("rb") as file:
        mail = read(file.read(MAX_BYTES + 1))
    if not mail.has_headers:
        raise Refusal("sorting.not_a_mail")
    return {
        "file": str(path).encode(errors="replace").decode(),
        "kind": mail.kind,
        "rule": sort(mail, Known()),
        "new_text": mail.new_text,
        "keys": [key.fingerprint for key in mail.keys],
        "private_key": mail.private_key,
        "quoted_keys": [key.fingerprint for key in mail.quoted_keys],
        "key_faults": mail.key_faults,
        "sender": mail.sender,
        "subject": redact(mail.subject),
        "dmarc": mail.dmarc,
        "thread": mail.thread,
        "forwarded_from": mail.forwarded_from,
        "forwarded_text": mail.forwarded_text,
        "failed_recipients": mail.failed_recipients,
        "hard_bounce": mail.hard_bounce,
        "back_on": mail.back_on,
        "deputy": mail.deputy,
        "has_content": mail.has_content,
        "answer": mail.answer,
    }
