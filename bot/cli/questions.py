"""Questions at a terminal. Typer's own would check the answers, and complain, in English."""

import typer

from bot.cli import context


def ask(question: str, *, hidden: bool = False) -> str:
    answer: str = typer.prompt(question, "", hidden, show_default=False, prompt_suffix=" ")
    return answer.strip()


def agrees(question: str) -> bool:
    answer = ask(context.current.texts("cli.yes_or_no", question=question))
    return answer.lower() in ("o", "oui", "y", "yes")
