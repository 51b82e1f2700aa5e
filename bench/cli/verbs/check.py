"""`bench check`."""

from typing import Annotated

import typer

from bench.cli import options, required


def command(
    methods: options.Methods,
    dataset: Annotated[
        str | None,
        typer.Option(
            "--dataset", metavar="DATASET", help="Try it on a few of these recordings, not simulated ones."
        ),
    ] = None,
    settings: options.Settings = None,
) -> None:
    """Test a method for valid output, determinism and saving."""
    required.methods(*methods)
    required.datasets(dataset)

    from bench.core.errors import BenchError
    from bench.evaluation.checks.contract import Finding, check_method

    def show(finding: Finding) -> None:
        reason = f": {finding.reason}" if finding.outcome == "skipped" else ""
        print(f"  {finding.outcome:8} {finding.check}{reason}", flush=True)

    errors = []
    for method in methods:
        print(method, flush=True)
        try:
            check_method(method, dataset, settings=options.read_settings(settings), on_finding=show)
        except BenchError as error:
            errors.append(str(error))
    if errors:
        raise BenchError("\n".join(errors))
