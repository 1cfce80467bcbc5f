"""`releve transcribe` and `releve speech`: voice notes at a terminal."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from bot import paths
from bot.cli import context
from bot.cli.context import Json
from bot.cli.parser import App
from bot.cli.progress import working
from bot.faults import Refusal

if TYPE_CHECKING:
    from bot.speech.models import Model
    from bot.speech.note import Transcript

app = App()
speech = App(help="The model that transcribes voice notes.")
app.add_typer(speech, name="speech")

ModelName = Annotated[
    str | None,
    typer.Option(metavar="MODEL", help="A hub name or a folder. By default, the configured one."),
]


@app.command()
def transcribe(
    files: Annotated[list[Path], typer.Argument(metavar="FILE", help="Voice notes.")],
    model: ModelName = None,
    names: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Partners' names, one a line.")
    ] = None,
    json: Json = False,
) -> None:
    """Show what the daemon would hear in voice notes."""
    import asyncio

    partners = _partners(names) if names else []
    if not asyncio.run(_transcribe_all(_installed(model), files, partners, json)):
        raise typer.Exit(1)


@speech.command()
def install(
    model: ModelName = None,
    output: Annotated[
        Path | None,
        typer.Option(metavar="FOLDER", help="To carry to a server that has no internet."),
    ] = None,
) -> None:
    """Fetch the speech model."""
    folder = _installed(model, output).folder
    print(context.current.texts("voice.installed", folder=folder))


def _installed(name: str | None, output: Path | None = None) -> Model:
    from dataclasses import replace

    from bot.config import Network, Speech
    from bot.speech.models import Model

    here = context.current
    # A file that was named and is absent is a mistake: the model would land in the wrong place.
    configured = paths.exists(here.config) or here.config != Path("releve.toml")
    settings = here.settings if configured else None
    if name and paths.is_dir(Path(name)):
        name = str(Path(name).absolute())
    name = name or (settings.speech if settings else Speech()).model
    model = Model.named(name, settings.data_dir if settings else None)
    if output and model.repository:
        model = replace(model, folder=output.absolute())
    elif settings and model.repository:  # The hub's client would make it readable by all.
        settings.data_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
    model.install(settings.network if settings else Network())
    return model


def _partners(path: Path) -> list[str]:
    try:
        lines = path.read_text(encoding="utf-8-sig").splitlines()
    except UnicodeDecodeError:
        raise Refusal("voice.bad_names", path=str(path)) from None
    return list(filter(None, map(str.strip, lines)))


async def _transcribe_all(model: Model, files: list[Path], partners: list[str], json: bool) -> bool:
    """A bad file is reported, and the others are still read."""
    from functools import partial

    from bot.speech.transcriber import Transcriber

    transcriber = Transcriber(model)
    all_read = True
    try:
        for number, file in enumerate(files, 1):
            try:
                with working("progress.transcribe", number=number, count=len(files)):
                    heard = await transcriber.transcribe(partial(_read, file), partners)
            except (Refusal, OSError) as error:
                print(context.explained(error, file), file=sys.stderr)
                all_read = False
            else:
                _show(file, heard, json)
    finally:
        await transcriber.close()
    return all_read


async def _read(file: Path) -> bytes:
    from bot.speech.note import MAX_BYTES

    with file.open("rb") as opened:
        return opened.read(MAX_BYTES + 1)


def _show(file: Path, heard: Transcript, json: bool) -> None:
    if json:
        record = {
            "file": str(file),
            "language": heard.language,
            "text": heard.text,
            "partners": heard.partners,
            "unsure": [{"heard": p.words, "partners": p.partners} for p in heard.unsure],
            "doubtful": heard.doubtful,
        }
        context.print_json([record])
    else:
        print(context.printable(context.current.texts("voice.report", file=file, heard=heard)))
    sys.stdout.flush()
