"""Which objects played which role in the recognised actions (Aksoy et al., Fig. 13b)."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from bench.core.segment import Segment
from bench.io.tables import write_csv

RoleCounts = Counter[tuple[str, str, str]]
"""By predicted action, role and object name."""


def count_roles(recordings: Iterable[tuple[Sequence[Segment], Mapping[int, str]]]) -> RoleCounts:
    """Count over each recording's predictions and object names. Recordings without names are left out."""
    counts: RoleCounts = Counter()
    for segments, object_names in recordings:
        names = {key: name for node, name in object_names.items() for key in (name, str(node))}
        for segment in segments if names else ():
            cast: dict[str, Sequence[str | None]] = {
                "hand": [segment.hand],
                "primary": [segment.primary],
                "secondary": list(segment.secondary),
            }
            for role, nodes in cast.items():
                counts.update((segment.label, role, names.get(node, "(unnamed)")) for node in nodes if node)
    return counts


def write_roles(path: Path, counts: RoleCounts) -> None:
    """A row for each action, role and object, with its share of that action's role in percent."""
    totals = Counter[tuple[str, str]]()
    for (action, role, _), count in counts.items():
        totals[action, role] += count
    rows = []
    for action, role, name in sorted(counts, key=lambda key: (key[:2], -counts[key], key)):
        count = counts[action, role, name]
        percent = 100 * count / totals[action, role]
        rows.append({"action": action, "role": role, "object": name, "count": count, "percent": percent})
    write_csv(path, ["action", "role", "object", "count", "percent"], rows, ".1f")
