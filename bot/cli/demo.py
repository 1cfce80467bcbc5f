"""`releve demo`."""

import os
import tempfile
from contextlib import AsyncExitStack, ExitStack
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from bot.cli import context
from bot.cli.context import print_table, printable
from bot.cli.parser import App
from bot.cli.progress import working
from bot.faults import Refusal
from bot.rotation.model import Language

if TYPE_CHECKING:
    from bot.demo.world import World

app = App()


@app.command()
def demo(
    interactive: Annotated[
        bool, typer.Option("--interactive", help="Type as the operator would in Telegram.")
    ] = False,
    language: Annotated[Language | None, typer.Option(help="By default, the system's.")] = None,
) -> None:
    """Run the real daemon against local servers. It needs no account and no settings."""
    import asyncio

    if not (find_spec("pymap") and find_spec("aiosmtpd")):
        raise Refusal("refusal.missing_extra", extra="demo")
    language = language or context.current.texts.language
    with tempfile.TemporaryDirectory(prefix="releve-demo-") as folder:
        asyncio.run((_converse if interactive else _tell_story)(Path(folder), language))


async def _tell_story(folder: Path, language: Language) -> None:
    from bot import logs
    from bot.demo.story import Story
    from bot.demo.world import local_world
    from bot.views import report

    starting = ExitStack()

    def tell(line: str, heading: bool) -> None:
        starting.close()
        typer.secho(f"\n{line}" if heading else f"  {line}", bold=heading)

    async with local_world(folder, language) as world:
        logs.configure(world.store.settings)
        typer.echo(world.texts("demo.intro"))
        with starting:
            starting.enter_context(working("progress.demo"))
            await Story(world, tell).play()
        _print_status(world)
        [page] = world.store.read(report.message, world.texts).attachments
    with tempfile.NamedTemporaryFile(prefix="releve-report-", suffix=".html", delete=False) as file:
        file.write(page.content)
    print(f"\n{world.texts('demo.report', path=file.name)}")


async def _converse(folder: Path, language: Language) -> None:
    from bot import logs
    from bot.demo.claude import ClaudeStandIn
    from bot.demo.interactive import Terminal
    from bot.demo.world import local_world

    key = os.environ.get("ANTHROPIC_API_KEY")
    async with AsyncExitStack() as stack:
        claude = (
            {"api_key": key} if key else (await stack.enter_async_context(ClaudeStandIn())).settings
        )
        world = await stack.enter_async_context(local_world(folder, language, claude=claude))
        logs.configure(world.store.settings)
        print(world.texts("demo.interactive", real=bool(key)), end="\n\n")
        await Terminal(world, lambda screen: print(printable(screen))).play()
        _print_status(world)


def _print_status(world: World) -> None:
    from bot.views import status

    print()
    print_table(*world.store.read(lambda work: status.table(work, world.texts, work.cases())))
