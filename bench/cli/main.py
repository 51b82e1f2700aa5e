"""The `bench` command. Verbs import their heavy libraries when they run, so that help is instant."""

import importlib
import io
import pkgutil
import sys

import typer

from bench.cli import verbs
from bench.core.errors import BenchError

app = typer.Typer(
    help="Benchmark methods that recognise manipulation actions.",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)

for _verb in pkgutil.iter_modules(verbs.__path__):
    _command = importlib.import_module(f"{verbs.__name__}.{_verb.name}").command
    if isinstance(_command, typer.Typer):
        app.add_typer(_command, name=_verb.name)
    else:
        app.command(_verb.name)(_command)


def main() -> None:
    """Run the command line, turning a user's mistake into one message and exit status 2."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        app(prog_name="bench")
    except BenchError as error:
        print(f"error: {error}", file=sys.stderr)
        sys.exit(2)
