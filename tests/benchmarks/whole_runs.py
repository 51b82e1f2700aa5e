"""`bench run` with each pixel method, on simulated actions in the layouts of 50 Salads, ACE and MPII Cooking.

uv run python -m tests.benchmarks.whole_runs [--datasets NAME ...] [--methods NAME ...] [--folder DIR]

The videos are short, but have each dataset's own frame size and file formats. The methods have their default
settings. With --folder, the downloads, features and runs are kept there, and used again by the next call.
"""

import argparse
import tempfile
from functools import cache
from pathlib import Path

import numpy as np

from bench.datasets.tabletop.simulation.options import Options
from bench.datasets.tabletop.simulation.script import Prop, Script, Step
from bench.datasets.tabletop.simulation.take import Take
from bench.records.run import read_run, run_folders
from tests.benchmarks.waiting import HERE, timed
from tests.datasets.filmed import N_VIDEOS, WRITERS, Footage

METHODS = ("majority", "dt", "idt", "idt-fv", "stip", "superpixel", "superpixel-enriched", "sec")
_PROPS = (Prop(3, "item"), Prop(4, "spoon"), Prop(5, "pot"))
_DEEDS = ((("Pushing",), 3, ()), (("Stirring",), 4, (5,)))
_SPANS = ((16, 64), (88, 136))
_N_FRAMES, _REACH_FRAMES, _SPEED = 152, 11, 2


def filmed(subject):
    """A simulated subject who pushes and stirs, in an order that alternates. Every second frame is kept."""
    actions = list(zip(_SPANS, (0, 1) if subject % 2 else (1, 0), strict=True))
    steps = tuple(Step(_DEEDS[kind][0], *span, 0, *_DEEDS[kind][1:]) for span, kind in actions)
    script = Script(_N_FRAMES, (1, 2), _PROPS, steps, _REACH_FRAMES)
    take = Take(f"whole-{subject}", subject, False, script, Options(tempo=0.75))
    colour, depth_m = zip(*list(zip(take.colour(), take.depth(), strict=True))[::_SPEED], strict=True)
    return Footage(
        colour,
        [np.round(1000 * depth).astype(np.uint16) for depth in depth_m],
        [(start // _SPEED, stop // _SPEED, kind) for (start, stop), kind in actions],
    )


@cache
def films():
    return [filmed(subject) for subject in range(1, N_VIDEOS + 1)]


def entries(folder):
    return set(folder.glob("cache/features/*"))


def row(folder, dataset, method):
    """The table's cells for one run of the command."""
    settings = " --set source=rgbd" if method == "sec" else ""
    line = f"run --method {method} --dataset {dataset}={dataset} --set data.partial=true{settings} --jobs 1"
    before = entries(folder)
    times = timed(HERE, line, folder)
    run = read_run(max(run_folders(folder / "results")))
    cost, new = run.cost, entries(folder) - before
    n_bytes = sum(file.stat().st_size for entry in new for file in entry.iterdir())
    return (
        dataset,
        f"`{method}`",
        f"{1000 * cost.extract_s / cost.n_frames:.1f}",
        f"{cost.fit_s + cost.predict_s:.1f}",
        f"{times.cpu_s:.1f}",
        f"{cost.peak_memory_mb:.0f}",
        f"{n_bytes / cost.n_frames:,.0f}" if new else "cached",
        f"{run.metrics['accuracy']:.1f}",
    )


def show(cells):
    print(f"| {' | '.join(cells)} |", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--datasets", nargs="+", choices=WRITERS, default=list(WRITERS))
    parser.add_argument("--methods", nargs="+", default=METHODS, help="any presets, such as dino")
    parser.add_argument("--folder", type=Path)
    given = parser.parse_args()
    costs = ("Extraction, ms a frame", "Folds, s", "Command, s", "Peak, MB", "Cache, bytes a frame")
    show(("Layout", "Method", *costs, "Accuracy"))
    print("|---|---|" + "--:|" * 6)
    with tempfile.TemporaryDirectory() as temporary:
        folder = (given.folder or Path(temporary)).resolve()
        for dataset in given.datasets:
            if not (folder / dataset).exists():
                WRITERS[dataset](folder / dataset, films())
            for method in given.methods:
                if (dataset, method) != ("mpii", "sec"):  # MPII has no depth.
                    show(row(folder, dataset, method))


if __name__ == "__main__":
    main()
