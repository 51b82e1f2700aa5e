"""Inputs past each limit, each opened in a process that is capped in memory and CPU time (Linux).

uv run python -m tests.benchmarks.limits
"""

import os
import resource
import struct
import subprocess
import sys
import tempfile
import zipfile
import zlib
from pathlib import Path

CAP_BYTES, CAP_SECONDS = 2**30, 10
OPEN = """
import sys
from pathlib import Path
from bench.core.errors import BenchError
from bench.datasets.own import open_recording
from bench.io.media.archives import read_named_depth
from bench.io.annotations.segments import read_segments
path = Path(sys.argv[1])
first_depth = lambda path: next(read_named_depth(path, ["0.pgm"], path))
try:
    {".zip": first_depth, ".tsv": read_segments}.get(path.suffix, open_recording)(path)
except BenchError as error:
    print(str(error).replace(str(path.parent), ""))
    sys.exit(2)
"""


def text(content):
    return lambda path: path.write_text(content)


def sparse(path):
    with path.open("wb") as file:
        file.truncate(2**32)


def picture(path):
    def chunk(body):
        return struct.pack(">I", len(body) - 4) + body + struct.pack(">I", zlib.crc32(body))

    header = b"IHDR" + struct.pack(">IIBBBBB", 60_000, 60_000, 8, 0, 0, 0, 0)
    path.mkdir()
    (path / "0.png").write_bytes(
        b"\x89PNG\r\n\x1a\n" + chunk(header) + chunk(b"IDAT" + zlib.compress(bytes(999)))
    )


def archive(n_members, mebibytes):
    def write(path):
        with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED if mebibytes else zipfile.ZIP_STORED) as packed:
            for index in range(n_members):
                with packed.open(f"{index}.pgm", "w") as member:
                    for _ in range(mebibytes):
                        member.write(bytes(2**20))

    return write


ENTITIES = "".join(f'<!ENTITY e{n + 1} "{f"&e{n};" * 10}">' for n in range(10))
TRACK = '<track id="0"><box frame="0" xtl="1" ytl="1" xbr="5" ybr="5"/></track>'
CASES = {
    "size.xml": sparse,
    "entities.xml": text(f'<!DOCTYPE a [<!ENTITY e0 "ha">{ENTITIES}]><a>&e10;</a>'),
    "nesting.xml": text("<a>" * 10**6),
    "tag.xml": text('<a b="' + "c" * 10**7),
    "nodes.xml": text('<KeyFrame ID="0">' + "".join(f'<Node id="{n}"/>' for n in range(10**5))),
    "frame.xml": text('<KeyFrame ID="1700000000000"/>'),
    "boxes.xml": text(f"<annotations><job><stop_frame>9999999</stop_frame></job>{TRACK * 999}</annotations>"),
    "nodes.dat": text("".join(f"0 {n} 1\n" for n in range(1, 10**5))),
    "size.csv": sparse,
    "line.csv": text("a," * 10**7),
    "frame.csv": text("frame,track,x0,y0,x1,y1\n1700000000000,1,1,1,5,5\n"),
    "frame.tsv": text("recording\tstart\tstop\tlabel\na\t0\t1700000000000\tcut\n"),
    "pixels": picture,
    "pixels.y4m": text("YUV4MPEG2 W12000 H12000 F25:1 Ip C420\nFRAME\n"),
    "member.zip": archive(1, 200),
    "members.zip": archive(500_001, 0),
}


def cap():
    resource.setrlimit(resource.RLIMIT_AS, (CAP_BYTES, CAP_BYTES))
    resource.setrlimit(resource.RLIMIT_CPU, (CAP_SECONDS, CAP_SECONDS))


def main():
    refused = 0
    with tempfile.TemporaryDirectory() as folder:
        for name, write in CASES.items():
            write(path := Path(folder, name))
            before = resource.getrusage(resource.RUSAGE_CHILDREN)
            done = subprocess.run(
                [sys.executable, "-c", OPEN, path],
                preexec_fn=cap,
                env=os.environ | {"OPENBLAS_NUM_THREADS": "1"},
                capture_output=True,
                text=True,
            )
            cpu_s = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - sum(before[:2])
            refused += done.returncode == 2
            print(f"{cpu_s:.2f} s, status {done.returncode}: {(done.stdout or done.stderr).strip()}")
    print(f"{refused} of {len(CASES)} refused within {CAP_BYTES >> 20} MiB and {CAP_SECONDS} s")
    sys.exit(refused < len(CASES))


if __name__ == "__main__":
    main()
