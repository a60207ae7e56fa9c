"""The commands that need no server: `run`, `inspect`, and one for each kind of analysis."""

import inspect
import io
import sys
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Annotated, Any

import typer
from rich.console import Console

from phylopower import library
from phylopower.analyses.base import Result, Spec
from phylopower.analyses.kinds import KINDS
from phylopower.engine.run import execute
from phylopower.errors import InputError, listing
from phylopower.io.account import account_section
from phylopower.io.dataset import Dataset
from phylopower.io.reading import Reading
from phylopower.report.spreadsheet import columns_csv
from phylopower.report.terminal import print_blocks, print_report
from phylopower_backend.cli.interrupt import stopping_at_once
from phylopower_backend.cli.options import given_keys, parameters
from phylopower_backend.cli.progress import progress_bar

_TREE = "A tree file: Newick, NEXUS, NeXML or PhyloXML."
_TRAITS = "A trait table: text, Excel or NEXUS."

AsJson = Annotated[bool, typer.Option("--json", help="Print JSON, with every number in full.")]


def _execute(
    spec: Spec,
    data: Dataset,
    *,
    as_json: AsJson = False,
    jobs: Annotated[
        int | None,
        typer.Option(metavar="N", help="Threads, by default one a core. The numbers are the same."),
    ] = None,
    report: Annotated[
        Path | None, typer.Option(metavar="FILE.html", help="Write a report with the figures.")
    ] = None,
    export: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="Write the replicates, and the tree as analysed."),
    ] = None,
    resume: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Keep progress there, and continue from it.")
    ] = None,
) -> None:
    """Its keyword options are those of every command that runs an analysis."""
    _check_targets(report, export)
    seconds, plan = KINDS[spec.kind].prepare(spec, data)
    with progress_bar(seconds) as progress:
        jobs = library.threads(jobs, data)
        result = execute(plan, jobs=jobs, progress=progress, resume=resume)
    # A reader such as `head` ends the command by closing its output, so the files go first. A file
    # that cannot be written must not cost the printed result either.
    try:
        _write_files(result, report, export)
    finally:
        if as_json:
            typer.echo(result.model_dump_json(indent=2).encode())
        else:
            print_report(result.report(), _console())
    if result.files and not (export or data.inputs.tree):
        typer.echo(f"To write {listing(list(result.files))}, add --export DIR.", err=True)


def _write_files(result: Result, report: Path | None, export: Path | None) -> None:
    if report:
        from phylopower.report.html import standalone

        _write(report, [standalone(result.report())])
    if export:
        _export(result, export)


def _check_targets(report: Path | None, export: Path | None) -> None:
    """Before the run, so that a slip costs neither its time nor an input file."""
    if report and report.suffix.lower() not in (".html", ".htm"):
        raise InputError(f"The report's name must end in .html, unlike '{report}'.")
    if report and not report.parent.is_dir():
        raise InputError(f"Cannot write '{report}': there is no folder '{report.parent}'.")
    if export and export.exists() and (not export.is_dir() or any(export.iterdir())):
        raise InputError(f"'{export}' exists already. Export to a new or an empty folder.")


def _export(result: Result, folder: Path) -> None:
    _write(folder / "result.json", [result.model_dump_json(indent=2)])
    if result.draws:
        _write(folder / "replicates.csv", columns_csv(result.draws))
    for name, text in result.files.items():
        _write(folder / name, [text])


def _write(path: Path, pieces: Iterable[str]) -> None:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("w", encoding="utf-8", newline="") as file:
            file.writelines(pieces)
    except OSError as error:
        raise InputError(f"Cannot write '{path}': {error.strerror}.") from None
    typer.echo(f"Wrote {path}", err=True)


def _console() -> Console:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # not every encoding has a δ
    # A file or a pipe has no width, and a table folded to 80 columns is hard to read.
    return Console(highlight=False, width=None if sys.stdout.isatty() else 120)


def _run(
    spec: Annotated[
        Path, typer.Argument(metavar="SPEC.json", help="Its paths are relative to it.")
    ],
    **options: Any,
) -> None:
    """Run any analysis from its spec."""
    _execute(*library.load(spec, resume=options["resume"]), **options)


def _inspect(
    tree: Annotated[Path, typer.Argument(metavar="TREE", help=_TREE)],
    table: Annotated[Path | None, typer.Argument(metavar="TRAITS", help=_TRAITS)] = None,
    traits: Annotated[Path | None, typer.Option(metavar="FILE", help="The same as TRAITS.")] = None,
    as_json: AsJson = False,
    **options: Any,
) -> None:
    """Show what is read, changed and matched."""
    if table and traits:
        raise InputError("Give the trait table once: as an argument, or with --traits.")
    account = library.inspect(tree, table or traits, **given_keys(Reading, options))
    if as_json:
        typer.echo(account.model_dump_json(indent=2).encode())
    else:
        print_blocks(account_section(account).blocks, _console())


def _command_for(name: str) -> Callable[..., None]:
    def command(
        tree: Annotated[Path | None, typer.Argument(metavar="TREE", help=_TREE)] = None,
        traits: Annotated[Path | None, typer.Argument(metavar="TRAITS", help=_TRAITS)] = None,
        **options: Any,
    ) -> None:
        paths = {key: str(path) for key, path in (("tree", tree), ("traits", traits)) if path}
        spec = {"kind": name} | paths | given_keys(KINDS[name].spec, options)
        own = {option.name: options[option.name] for option in _RUN_OPTIONS}
        _execute(*library.load(spec, resume=own["resume"]), **own)

    return command


_RUN_OPTIONS = list(inspect.signature(_execute).parameters.values())[2:]


def _taking(command: Callable[..., None], options: Iterable[inspect.Parameter]) -> Any:
    """Tell Typer which options fill the command's `**options`."""

    def call(**arguments: Any) -> None:
        with stopping_at_once():
            command(**arguments)

    *named, _ = inspect.signature(command).parameters.values()
    vars(call)["__signature__"] = inspect.Signature([*named, *options])
    call.__doc__ = command.__doc__
    return call


def add_commands(app: typer.Typer, asked: str) -> None:
    app.command("run")(_taking(_run, _RUN_OPTIONS))
    app.command("inspect")(_taking(_inspect, parameters(Reading) if asked == "inspect" else []))
    for name, kind in KINDS.items():
        options = [*parameters(kind.spec), *_RUN_OPTIONS] if name == asked else []
        register = app.command(
            name.replace("_", "-"), help=kind.spec.__doc__, short_help=kind.title
        )
        register(_taking(_command_for(name), options))
