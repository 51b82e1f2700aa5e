"""The `bench` command. Verbs import their heavy libraries when they run, so that help is instant."""

import atexit
import gc
import importlib
import pkgutil
import sys
from copy import copy
from typing import Any

import typer
from typer.core import TyperCommand, TyperGroup, TyperOption

from bench.cli import verbs
from bench.cli.stdout import checked_stdout
from bench.core.errors import BenchError


class _Verbs(TyperGroup):
    """Verbs that refuse two values for an option that takes one. Typer would keep the last in silence."""

    def resolve_command(self, ctx: Any, args: list[str]) -> Any:
        name, verb, rest = super().resolve_command(ctx, args)
        if isinstance(verb, TyperCommand):
            _refuse_repeats(verb, rest)
        return name, verb, rest


def _refuse_repeats(verb: TyperCommand, args: list[str]) -> None:
    """Parse once as if every option could repeat. Other mistakes are left to the real parsing."""
    lenient = copy(verb)
    lenient.params = [copy(parameter) for parameter in verb.params]
    singles = [p for p in lenient.params if isinstance(p, TyperOption) and not (p.multiple or p.is_flag)]
    for option in singles:
        option.multiple = True
    given = lenient.make_parser(typer.Context(lenient, resilient_parsing=True)).parse_args(list(args))[0]
    for option in singles:
        if len(values := dict.fromkeys(given.get(str(option.name), ()))) > 1:
            raise BenchError(
                f"{option.opts[0]} takes one value, but is given {' and '.join(values)}. Keep one."
            )


app = typer.Typer(
    cls=_Verbs,
    help="Benchmark methods that recognise manipulation actions.",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)

for _verb in pkgutil.iter_modules(verbs.__path__):
    _command = importlib.import_module(f"{verbs.__name__}.{_verb.name}").command
    if isinstance(_command, typer.Typer):
        app.add_typer(_command, name=_verb.name, cls=_Verbs)
    else:
        app.command(_verb.name)(_command)


def _leave_objects_to_the_system() -> None:
    """Python would spend up to half a second on freeing the libraries' objects one by one.

    It must still do so after a user's code, which may have left a file open that is not yet written, and
    after PyTorch, whose compiler reports each object that is left as a leak.
    """
    reads = sys.modules.get("bench.io.reads")
    if not (reads and reads.is_watching()) and "torch" not in sys.modules:
        gc.freeze()


def main() -> None:
    """Run the command line, turning a user's mistake into one message and exit status 2."""
    atexit.register(_leave_objects_to_the_system)
    try:
        with checked_stdout():
            app(prog_name="bench")
    except BenchError as error:
        print(f"error: {error}", file=sys.stderr)
        sys.exit(2)
