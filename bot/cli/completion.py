"""Completion for bash and zsh.

Typer's asks through environment variables, which the launcher's sudo drops, and it quotes nothing.
"""

import re
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from bot.cli import context
from bot.cli import help as manual
from bot.cli.parser import App
from bot.rotation.names import fold

app = App()
_SCRIPTS = {
    "bash": """\
_releve() {
    mapfile -t COMPREPLY < <(
        timeout 3 "$1" complete -- "${COMP_WORDS[@]:1:COMP_CWORD}" </dev/null 2>/dev/null
    )
}
complete -o default -F _releve releve""",
    "zsh": """\
_releve() {
    local -a found=($(
        timeout 3 $words[1] complete -- "${(@)words[2,CURRENT]}" </dev/null 2>/dev/null
    ))
    compadd -U -a found || _files
}
compdef _releve releve""",
}


@app.command()
def completion(
    shell: Annotated[Literal["bash", "zsh"], typer.Argument(help="Your shell.")],
) -> None:
    """Print the shell's completion script. Load it from ~/.bashrc with:

    source <(releve completion bash)
    """
    print(_SCRIPTS[shell])


@app.command(hidden=True)
def complete(
    ctx: typer.Context, words: Annotated[list[str], typer.Argument(help="So far.")]
) -> None:
    """What the last of these words could become, one a line."""
    *before, typed = words
    # `--config=FILE` is one word for zsh, and three for bash.
    before = [part for word in before for part in word.split("=", 1) if part]
    root = ctx.find_root()
    # The launcher names the settings, and then nobody may name others.
    free = getattr(root.get_parameter_source("config"), "name", "") != "COMMANDLINE"
    if free and before[:1] == ["--config"] and before[1:]:
        context.current.config = Path(before[1]).expanduser()
    with suppress(Exception):  # A message would land in the middle of the line being typed.
        for candidate in _candidates(root.command, before, typed):
            print(candidate)


def _candidates(command: Any, before: list[str], typed: str) -> list[str]:
    awaited, given = None, 0
    for word in before:
        if awaited:
            awaited = None
        elif word.startswith("-"):
            awaited = next((p for p in command.params if word in p.opts and not p.is_flag), None)
        elif hasattr(command, "commands"):
            command = command.commands[word]
        else:
            given += 1
    if awaited:
        known = manual.choices(awaited)
    elif typed.startswith("-"):
        known = ["--help", *(flag for p in command.params for flag in p.opts + p.secondary_opts)]
    elif hasattr(command, "commands"):
        known = [name for name, below in command.commands.items() if not below.hidden]
    else:
        argument = [*filter(manual.is_argument, command.params)][given]
        if argument.name == "name" and command.name != "add":
            return _partners(typed)
        known = manual.choices(argument)
    return [word for word in known if word.startswith(typed)]


def _partners(typed: str) -> list[str]:
    """As `societe-epsilon`, which every command takes and which no shell needs quoted."""
    if re.match(r"\w+['\"]", typed):  # bash would replace only what follows the quote.
        return []
    from bot.store import connections
    from bot.store.engine import database_file, open_engine

    settings = context.current.settings
    if not (settings.database_url or database_file(settings).exists()):
        return []
    engine = open_engine(settings)  # A `Store` would create or upgrade what it lacks.
    try:
        with engine.execution_options(readonly=True).begin() as tx:
            names = sorted(map(fold, connections.all_names(tx).values()))
    finally:
        engine.dispose()
    wanted = fold(typed)
    found = [name for name in names if name.startswith(wanted)]
    if not found:
        found = [name for name in names if f" {wanted}" in name]
        # The shell would replace what was typed by the little that several have in common.
        found = found if len(found) == 1 else []
    return [name.replace(" ", "-") for name in found]
