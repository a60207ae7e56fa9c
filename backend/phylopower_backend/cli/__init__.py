"""The `phylopower` command. Results go to standard output; progress and notes to standard error."""

import atexit
import gc
import json
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

import typer

from phylopower.errors import InputError
from phylopower.version import __version__
from phylopower_backend.cli import server
from phylopower_backend.cli.interrupt import stopping_at_once

# `make api` writes these down, since listing the analyses by importing them takes half a second.
SUMMARIES = Path(__file__).with_name("summaries.json")


def _print_version(asked: bool) -> None:
    if asked:
        typer.echo(f"phylopower {__version__}")
        raise typer.Exit


def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    """Which model do my data support, and could my tree have told the difference at all?"""


def build(asked: str = "") -> typer.Typer:
    """The command. Only the `asked` subcommand gets its options, which keeps start-up quick."""
    app = typer.Typer(
        callback=_options,
        no_args_is_help=True,
        add_completion=False,
        rich_markup_mode=None,
        pretty_exceptions_enable=False,
        # Messages name a spec's keys, so their spelling works here too.
        context_settings={"token_normalize_func": lambda word: word.replace("_", "-")},
    )
    if asked == "--help":
        for name, summary in json.loads(SUMMARIES.read_bytes()).items():
            app.command(name, short_help=summary)(lambda: None)
    elif asked not in ("--version", "serve", "worker"):
        # A short run would otherwise spend a fifth of its time in the garbage collector.
        gc.set_threshold(50_000)
        atexit.register(gc.freeze)
        from phylopower_backend.cli import analyses

        analyses.add_commands(app, asked.replace("-", "_"))
    app.add_typer(server.commands)
    return app


def main(arguments: Sequence[str] | None = None) -> None:
    arguments = list(sys.argv[1:] if arguments is None else arguments)
    try:
        with stopping_at_once():
            app = build(arguments[0] if arguments else "--help")
        app(arguments, prog_name="phylopower")
    except InputError as error:
        from phylopower.report.terminal import printable

        typer.echo(f"Error: {printable(str(error))}", err=True)
        sys.exit(2)
