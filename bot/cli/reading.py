"""Commands that show where things stand, and change nothing."""

from typing import TYPE_CHECKING, Annotated

import typer

from bot.cli import context
from bot.cli.context import Json, Name, print_json, print_table, printable
from bot.cli.parser import App

if TYPE_CHECKING:
    from bot.locales.texts import Texts
    from bot.store.work import Work

app = App()


@app.command()
def status(
    name: Annotated[str | None, typer.Argument(help="One partner; all if left out.")] = None,
    json: Json = False,
) -> None:
    """Show where each connection stands."""
    from bot.store import connections
    from bot.views import status as view

    def show(work: Work) -> None:
        t = context.current.texts
        cases = [*map(work.case, connections.of_partner(work.tx, name))] if name else work.cases()
        if json:
            print_json(view.as_json(work, case) for case in cases)
        elif name:
            print(printable("\n\n".join(view.detail(work, t, case).text for case in cases)))
        elif cases:
            print_table(*view.table(work, t, cases))
        else:
            print(t("cli.no_partners"))

    context.current.store.read(show)


@app.command()
def history(name: Name, json: Json = False) -> None:
    """Show a connection's journal."""
    from bot.store import connections, journal
    from bot.views import journal as view

    here = context.current
    entries = here.store.read(
        lambda work: journal.of_connection(work.tx, connections.named(work.tx, name))
    )
    t, zone = here.texts, here.settings.timezone
    if json:
        print_json(view.as_json(t, entry) for entry in entries)
        return
    rows = [
        [
            f"{e.at.astimezone(zone):%Y-%m-%d %H:%M}",
            view.actor_name(t, e.actor),
            view.sentence(t, e),
        ]
        for e in view.worth_reading(entries)
    ]
    print_table(_headings(t, "when", "who", "what"), rows)


@app.command()
def plan(json: Json = False) -> None:
    """Show what a scan would do now. Changes nothing."""
    from bot.agents import scan
    from bot.views import plan as view

    steps = context.current.store.read(scan.plan)
    t = context.current.texts
    if json:
        print_json(map(view.as_json, steps))
    elif steps:
        print_table(_headings(t, "partner", "step", "why"), [view.row(t, step) for step in steps])
        if note := view.note(t, steps):
            print(f"\n{note}")
    else:
        print(t("plan.nothing"))


@app.command()
def proposals(json: Json = False) -> None:
    """List what waits for an operator's click."""
    from bot.store.proposals import all_open
    from bot.views import proposals as view
    from bot.views.message import paragraphs

    def show(work: Work) -> None:
        t, waiting = context.current.texts, all_open(work.tx)
        if json:
            print_json(view.as_json(work, t, proposal) for proposal in waiting)
            return
        for card in (view.card(work, t, one, limit=len(one.actions)) for one in waiting):
            commands = " | ".join(button.command for button in card.buttons)
            print(printable(paragraphs(card.text, commands)), end="\n\n")
        if not waiting:
            print(t("proposal.none"))

    context.current.store.read(show)


def _headings(t: Texts, *columns: str) -> list[str]:
    return [t(f"column.{column}") for column in columns]
