"""The kinds of file that the verbs write, and how an earlier one is known by its content."""

import mmap
import re
import stat
import zipfile
from collections.abc import Callable, Collection
from dataclasses import dataclass
from pathlib import Path

from bench.io.annotations import writing
from bench.io.annotations.seal import is_prediction, is_sealed, written_columns
from bench.io.annotations.segments import read_segments
from bench.io.media.video import CODECS, VIDEO_SUFFIXES, is_preview

_HEAD_BYTES = 1 << 16
# Previews of the first release have no tag, but x264 notes its settings in the stream.
_UNTAGGED_PREVIEW = re.compile(r"x264 - core .* subme=2 .* threads=1 .* crf=18\.0 ")
_TABLE_TITLE = r"(Real data|Simulated data|Transfer with simulated data|Transfer on real data)"
_COMPARISON = re.compile(
    r"kind,data,dataset,protocol,trained_on,"
    r"|% Needs \\usepackage\{booktabs\}\. With graphicx(?s:(?!.*\\begin\{document\}))"
    rf"|## {_TABLE_TITLE}.*\n\n\| Method \|"
    rf"|{_TABLE_TITLE}.*\n\n.*\n  Method "
)
_FIGURE_CREATOR = re.compile(rb"(/Creator \(|<dc:title>|tEXtCreator\x00)bench figure")
_FEATURE_TEXT = re.compile(r"# point-type y-norm |([^\t\n]+\t){30,}\n")
_OTHER_FORMATS = VIDEO_SUFFIXES | {
    *(".pkl", ".pickle", ".joblib", ".pt", ".pth", ".ckpt", ".safetensors", ".onnx", ".h5", ".hdf5"),
    *(".keras", ".mat", ".npy", ".gz", ".json", ".toml", ".yaml", ".yml", ".xml", ".py", ".csv", ".txt"),
    *(".md", ".tex", ".html", ".pdf", ".png"),
}


@dataclass(frozen=True)
class OutputKind:
    """What a verb writes.

    name       as messages say it
    suffixes   those that its name may end in; "" stands for none
    is_one     whether an existing file is of this kind
    refused    if given, the name may end in any suffix but these, and `suffixes` are only advice
    """

    name: str
    suffixes: tuple[str, ...]
    is_one: Callable[[Path], bool]
    refused: Collection[str] = ()

    def allows(self, suffix: str) -> bool:
        return suffix not in self.refused if self.refused else suffix in self.suffixes


def _head(path: Path) -> str:
    with path.open(encoding="utf-8", errors="replace") as file:
        return file.read(_HEAD_BYTES)


def _members(path: Path) -> list[zipfile.ZipInfo]:
    if not zipfile.is_zipfile(path):
        return []
    with zipfile.ZipFile(path) as archive:
        return archive.infolist()


def _is_figure(path: Path) -> bool:
    """A PDF names its creator near its end, and the other formats near their start."""
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
        return bool(_FIGURE_CREATOR.search(content))


def _is_model(path: Path) -> bool:
    return any(member.filename == "model.json" for member in _members(path))


def _is_prediction(path: Path) -> bool:
    """The first release wrote one recording's segments, with scores. Without them, it may be truth."""
    if is_prediction(path):
        return True
    columns = written_columns(path)
    if not columns or not {"subject", *writing.SECONDS_COLUMNS}.isdisjoint(columns):
        return False
    recordings = list(read_segments(path).values())
    return len(recordings) == 1 and ("score" in columns or not recordings[0])


def _is_converted(path: Path) -> bool:
    return is_sealed(path, "annotations") or is_prediction(path)


def _is_features(path: Path) -> bool:
    """`extract` packs an .npz from files, and `numpy.savez` does not. It looks closer at an .npy itself."""
    if path.suffix.lower() == ".npz":
        members = _members(path)
        return bool(members) and all(
            member.filename.endswith(".npy") and stat.S_ISREG(member.external_attr >> 16)
            for member in members
        )
    if path.suffix.lower() == ".npy":
        return _head(path)[1:].startswith("NUMPY")
    return bool(_FEATURE_TEXT.match(_head(path)))


MODEL = OutputKind("a model", (".model",), _is_model, refused=_OTHER_FORMATS)
PREDICTION = OutputKind("a file of predictions", writing.SUFFIXES, _is_prediction)
CONVERTED = OutputKind("a file of annotations", writing.SUFFIXES, _is_converted)
FEATURES = OutputKind("a file of features", (".npy", ".npz"), _is_features)
FEATURES_OR_TEXT = OutputKind("a file of features", (".npy", ".npz", ".txt"), _is_features)
PREVIEW = OutputKind(
    "a preview", tuple(CODECS), lambda path: is_preview(path) or bool(_UNTAGGED_PREVIEW.search(_head(path)))
)
COMPARISON = OutputKind(
    "a comparison",
    (".txt", ".md", ".markdown", ".tex", ".csv", ""),
    lambda path: bool(_COMPARISON.match(_head(path))),
)
FIGURE = OutputKind("a figure", (".pdf", ".svg", ".png"), _is_figure)
REPORT = OutputKind(
    "a report", (".html", ".htm", ""), lambda path: "\n<title>bench report</title>\n" in _head(path)
)
EXPLANATION = OutputKind(
    "an explanation", (".html", ".htm", ""), lambda path: "\n<title>bench explain</title>\n" in _head(path)
)
