"""The model's runs: what they decided and cost, and what another prompt would decide."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from bot.cli import context
from bot.cli.context import Json, print_json, print_table, printable
from bot.cli.parser import App
from bot.cli.progress import working
from bot.faults import Refusal

if TYPE_CHECKING:
    from bot.agents.orchestrator.replay import Case
    from bot.store.work import Work

app = App()
_MOST = 2**31 - 1


@app.command()
def runs(
    number: Annotated[
        int | None, typer.Argument(min=1, max=_MOST, help="One run, with its input and output.")
    ] = None,
    last: Annotated[
        int, typer.Option(metavar="N", min=1, max=_MOST, help="How many to list.")
    ] = 20,
    json: Json = False,
) -> None:
    """Show the model's latest runs, and what they cost."""
    from bot.store import runs as log
    from bot.views import runs as view

    def show(work: Work) -> None:
        t = context.current.texts
        if number is None:
            logged = log.latest(work.tx, last)
        elif run := log.get(work.tx, number):
            logged = [run]
        else:
            raise Refusal("claude.unknown_run", number=number)
        if json:
            print_json(logged)
            return
        if logged:
            print_table(*view.table(work, t, logged))
            print()
        print(printable(view.bodies(t, logged[0]) if number else view.cost(work, t).text))

    context.current.store.read(show)


@app.command()
def replay(
    cases: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Your own cases, as JSON Lines.")
    ] = None,
    logged: Annotated[
        int | None,
        typer.Option("--runs", metavar="N", min=1, max=_MOST, help="The last N logged runs."),
    ] = None,
    prompts: Annotated[
        Path | None,
        typer.Option(metavar="FOLDER", help="Compare these prompts with the configured ones."),
    ] = None,
    json: Json = False,
) -> None:
    """Show which decisions a prompt changes. It calls the models, and so costs tokens."""
    import asyncio

    here = context.current
    if here.settings.claude is None:
        raise Refusal("claude.no_section")
    _ = here.actor  # It spends the team's budget, so it is not for those who may only read.

    from bot.agents.orchestrator import replay
    from bot.store import runs as log

    chosen = []
    if cases or not logged:
        chosen += replay.from_file(here.settings, cases or replay.SHIPPED)
    if logged:
        chosen += replay.from_log(
            here.store.read(lambda work: log.latest(work.tx, logged, replayable=True))
        )
    asyncio.run(_compare(chosen, prompts, json=json))


async def _compare(cases: list[Case], prompts: Path | None, *, json: bool) -> None:
    """Each result is printed as it comes, so that an outage halfway loses none."""
    from bot.agents.orchestrator.exchange import Runner
    from bot.agents.orchestrator.prompt import load_all
    from bot.agents.orchestrator.replay import compare
    from bot.views import runs as view
    from bot.views.message import shortened

    other, t = load_all(prompts) if prompts else None, context.current.texts
    runner, changed, cost = Runner(context.current.store), 0, 0.0
    try:
        for number, case in enumerate(cases, 1):
            with working("progress.replay", number=number, count=len(cases)):
                result = await compare(runner, case, other)
            changed, cost = changed + result.changed, cost + result.cost
            if json:
                print_json([result])
            elif result.changed:
                print(printable(t("claude.replay_line", r=result, text=shortened(case.words, 200))))
    finally:
        await runner.claude.close()
    if not json:
        print(t("claude.replayed", count=len(cases), changed=changed, cost=view.dollars(t, cost)))
