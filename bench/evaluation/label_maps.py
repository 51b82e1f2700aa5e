"""Label maps for transfer: `protocols/transfer/SOURCE-to-TARGET.toml`, described in docs/running.md."""

from collections.abc import Collection
from pathlib import Path

from bench.core.errors import BenchError
from bench.core.paths import shipped
from bench.core.segment import UNKNOWN
from bench.io.files import read_toml
from bench.protocols.protocol import some_of


def label_map(
    source: str, target: str, labels: Collection[str], classes: Collection[str], path: Path | None
) -> dict[str, str]:
    """The target's `labels` as trained `classes`: by the file, else by name, else Unknown."""
    if path:
        given = _read(path)
        if strays := given.keys() - set(labels):
            raise BenchError(
                f"{path} maps {some_of(strays)}, but {target}'s labels are {some_of(labels, 20)}. "
                'Write TARGET = "SOURCE".'
            )
        if strays := set(given.values()) - {*classes, UNKNOWN}:
            raise BenchError(
                f"{path} maps to {some_of(strays)}, but {source}'s classes are {some_of(classes, 20)}."
            )
    else:
        path = shipped("protocols") / "transfer" / f"{source}-to-{target}.toml"
        given = _read(path) if path.is_file() else {}
    mapped = {label: given.get(label, label) for label in sorted(labels)}
    spelt = {name.casefold(): name for name in classes}
    for label in mapped.keys() - given.keys() - set(classes):
        if twin := spelt.get(label.casefold()):
            raise BenchError(
                f"{target} has '{label}' and {source} has '{twin}'. Say whether they are one class, "
                "with --map."
            )
    if not set(mapped.values()) & set(classes):
        raise BenchError(
            f"{target} ({some_of(labels)}) and {source} ({some_of(classes)}) have no class in common. "
            'Give --map FILE.toml, with a table [labels] of lines TARGET = "SOURCE".'
        )
    return {label: name if name in classes else UNKNOWN for label, name in mapped.items()}


def _read(path: Path) -> dict[str, str]:
    content = read_toml(path)
    labels = content.get("labels")
    if (
        content.keys() - {"labels", "description"}
        or not isinstance(labels, dict)
        or not all(isinstance(v, str) for v in labels.values())
    ):
        raise BenchError(
            f'{path} is no label map. It holds a table [labels] of lines TARGET = "SOURCE", '
            "and may have a description."
        )
    return labels
