"""Typer, with our help page, and with each mistake of usage as a refusal that we can translate."""

import difflib
from collections.abc import Callable, Iterable
from typing import Any

import typer
from typer.core import TyperCommand, TyperGroup

from bot.cli import help as manual
from bot.faults import Refusal


class Misuse(Refusal):
    def __init__(self, ctx: Any, code: str, /, **facts: object) -> None:
        super().__init__(code, **facts)
        self.usage = manual.usage(ctx)


class Command(TyperCommand):
    allow_extra_args = True  # So that they come back to us.

    def format_help(self, ctx: Any, formatter: Any) -> None:
        manual.write(ctx, formatter)

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        try:
            extra = super().parse_args(ctx, args)
        except typer.TyperException as error:
            raise _explained(ctx, error) from None
        if extra:
            named = any(param.name == "name" for param in self.params)
            raise Misuse(ctx, "usage.extra", words=extra, named=named)
        return extra


class Group(TyperGroup):
    def format_help(self, ctx: Any, formatter: Any) -> None:
        manual.write(ctx, formatter)

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        try:
            return super().parse_args(ctx, args)
        except typer.TyperException as error:
            raise _explained(ctx, error) from None

    def resolve_command(self, ctx: Any, args: list[str]) -> Any:
        word = args[0]  # Typer may consume the list.
        try:
            return super().resolve_command(ctx, args)
        except typer.TyperException:
            close = _close(word, (n for n, one in self.commands.items() if not one.hidden))
            raise Misuse(ctx, "usage.no_command", word=word, close=close) from None

    def invoke(self, ctx: Any) -> Any:
        try:
            return super().invoke(ctx)
        except typer.TyperException:  # Only "Missing command" is left to come this far.
            typer.echo(ctx.get_help(), err=True)
            raise typer.Exit(2) from None


class App(typer.Typer):
    def __init__(self, **options: Any) -> None:
        super().__init__(cls=Group, add_completion=False, **options)

    def command[F: Callable[..., Any]](
        self, name: str | None = None, **options: Any
    ) -> Callable[[F], F]:
        return super().command(name, cls=Command, **options)


def _explained(ctx: Any, error: typer.TyperException) -> Misuse:
    if isinstance(error, typer.BadParameter) and (param := error.param):
        name = manual.placeholder(param) if manual.is_argument(param) else param.opts[0]
        if not error.message:
            return Misuse(ctx, "usage.missing", name=name)
        if choices := manual.choices(param):
            return Misuse(ctx, "usage.choice", name=name, choices=choices)
        return Misuse(ctx, "usage.number" if param.min else "usage.unreadable", name=name)
    word, options = getattr(error, "option_name", ""), _options(ctx)
    if word in options:
        return Misuse(ctx, "usage.flag" if options[word].is_flag else "usage.value", name=word)
    if word in _options(ctx.find_root()):
        return Misuse(ctx, "usage.comes_first", name=word)
    return Misuse(ctx, "usage.no_option", word=word, close=_close(word, options))


def _options(ctx: Any) -> dict[str, Any]:
    options = (param for param in ctx.command.get_params(ctx) if not manual.is_argument(param))
    return {flag: option for option in options for flag in option.opts + option.secondary_opts}


def _close(word: str, known: Iterable[str]) -> list[str]:
    return difflib.get_close_matches(word, list(known), 1)
