"""What the simulator costs, in CPU time on one core.

uv run python -m tests.benchmarks.tabletop

Set NUMBA_CACHE_DIR to an empty folder to have the first figures include compilation.
"""

import time

from bench.datasets.registry import open_dataset


def seconds(*streams):
    start = time.process_time()
    for _ in zip(*(stream() for stream in streams), strict=True):
        pass
    return time.process_time() - start


def main():
    open_dataset("tabletop")
    start = time.process_time()
    recordings = open_dataset("tabletop").recordings
    print(f"opening, after imports: {time.process_time() - start:.2f} s")
    for title, chains in (("single actions", False), ("chains", True)):
        chosen = [recording for name, recording in recordings.items() if name.startswith("Chain") == chains]
        total, frames = sum(seconds(r.graphs) for r in chosen), sum(r.n_frames for r in chosen)
        print(f"graphs of {len(chosen)} {title}, {frames} frames: {total:.1f} s")
    first = recordings["Pushing_s1_01"]
    seconds(first.colour, first.depth)
    for width in (320, 640):
        recordings = open_dataset("tabletop", {"width": str(width), "seed": "7"}).recordings
        chosen = [
            recordings[name] for name in ("Cutting_s1_01", "Stirring_s2_01", "Chain_s3_03", "Chain_s4_01")
        ]
        for streams in (("colour",), ("colour", "depth")):
            total = sum(seconds(*(r.streams[name] for name in streams)) for r in chosen)
            rate = sum(r.n_frames for r in chosen) / total
            print(f"{' and '.join(streams)} at {width}x{width * 3 // 4}: {rate:.0f} frames/s")


if __name__ == "__main__":
    main()
