"""`bench cache`."""

from datetime import datetime
from typing import Annotated

import typer

from bench.reporting.formats.tables import text_table

command = typer.Typer(rich_markup_mode=None)


@command.callback(invoke_without_command=True)
def show(context: typer.Context) -> None:
    """Show or prune the feature cache."""
    if context.invoked_subcommand:
        return
    from bench.core.paths import cache_root
    from bench.features.cache_space import cache_contents, limit_bytes, size_text

    contents = cache_contents()
    sizes = {name: sum(held.n_bytes for held in entries) for name, entries in contents.items()}
    print(f"{cache_root()} holds {size_text(sum(sizes.values()))} of at most {size_text(limit_bytes())}")
    rows = [
        [
            name,
            str(len(entries)),
            size_text(sizes[name]),
            f"{datetime.fromtimestamp(entries[-1].used_at):%Y-%m-%d %H:%M}",
        ]
        for name, entries in sorted(contents.items())
    ]
    if rows:
        print(text_table([["extractor", "entries", "size", "last used"], *rows]))


@command.command()
def prune(
    keep: Annotated[
        str | None, typer.Option(metavar="SIZE", help="Keep the latest, up to a size such as 20GB.")
    ] = None,
    days: Annotated[
        float | None, typer.Option(min=0, help="Remove what has not been used for this long.")
    ] = None,
    everything: Annotated[bool, typer.Option("--all", help="Keep nothing.")] = False,
    extractor: Annotated[
        str | None, typer.Option(metavar="NAME", help="Prune only this extractor's entries.")
    ] = None,
) -> None:
    """Remove entries, by default down to the limit. Those that a run is using stay."""
    from bench.features.cache_space import parse_size, prune_cache, size_text

    keep_bytes = 0 if everything else None if keep is None else parse_size(keep, "--keep")
    print(f"Freed {size_text(prune_cache(keep_bytes, days, extractor))}")
