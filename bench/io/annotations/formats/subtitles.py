"""WebVTT and SubRip, with a cue for each segment.

Subtitle libraries pass text through their own markup, which changes labels such as `a\\N`, `{x}` or `7`.
"""

import html
import re
from pathlib import Path

from bench.core.errors import BenchError
from bench.io.annotations.formats.written import WrittenRecording
from bench.io.annotations.settings import TableFormat
from bench.io.annotations.table import Table, own_name, text_cell
from bench.io.annotations.timecodes import clock_seconds, clock_text
from bench.io.files import read_text
from bench.io.tables import Row

_TIMING = re.compile(r"\s*([0-9:.,]+)\s*-->\s*([0-9:.,]+)(\s.*)?")
_MARKUP = re.compile(r"(?i)</?(?:[biuscv]|font|lang|ruby|rt)(?:[ .][^<>]*)?>|<[0-9:.]+>|\{\\[^{}]*\}")
_REFERENCE = re.compile(r"&#?\w{1,32};")
# SubRip's players show references as they are, so there only what would be misread is replaced.
_MISREAD = re.compile(r"&(?=#?\w+;)|<|(?<=--)>|\{(?=\\)")
_LINE_BREAKS = re.compile(r"\r|\n(?=[^\S\n]*(\n|$))|^\n")
_NO_CUE = re.compile(r"(WEBVTT|NOTE|STYLE|REGION)(\s|$)")
_OUR_NOTE = "NOTE recording: "


def read(path: Path, stated: TableFormat) -> Table:
    """The cues. Styling is removed from their text, and character references are resolved."""
    lines = read_text(path).split("\n")
    cues: list[tuple[int, re.Match[str], list[str]]] = []
    names, within = [own_name(path)], ""
    for number, line in enumerate(lines, 1):
        before_timing = number < len(lines) and "-->" in lines[number]
        if not line.strip():
            within = ""
        elif "-->" in line:
            timing = _TIMING.fullmatch(line)
            if not timing or None in map(clock_seconds, timing.group(1, 2)):
                raise BenchError(f"{path}, line {number}: write times as in 00:00:01.500 --> 00:00:04.000.")
            cues.append((number, timing, []))
            within = "cue"
        elif within == "cue" and not (before_timing and line.strip().isdecimal()):
            cues[-1][2].append(line)
        elif not within and _NO_CUE.match(line):
            within = "note"
            if line.startswith(_OUR_NOTE):
                names.insert(0, _resolved(line.removeprefix(_OUR_NOTE)))
        elif not (within or before_timing):
            raise BenchError(f"{path}, line {number} belongs to no cue. Give it times, or remove it.")
    rows = []
    for number, timing, label in cues:
        text = text_cell(_resolved(_MARKUP.sub("", "\n".join(label))))
        rows.append(Row(path, number, {"start": timing[1], "stop": timing[2], "label": text}))
    return Table(path, ("start", "stop", "label"), rows, time_unit="seconds", names=names, may_be_blank=True)


def _resolved(text: str) -> str:
    return _REFERENCE.sub(lambda match: html.unescape(match[0]), text)


def _reference(match: re.Match[str]) -> str:
    return html.escape(match[0]) if match[0] in "&<>" else f"&#{ord(match[0])};"


def _cues(recording: WrittenRecording, decimal_mark: str, special: re.Pattern[str]) -> str:
    cues = []
    for number, row in enumerate(sorted(recording.rows, key=lambda row: row.milliseconds), 1):
        start, stop = (clock_text(time, decimal_mark) for time in row.milliseconds)
        label = _LINE_BREAKS.sub(_reference, special.sub(_reference, row.label))
        cues.append(f"{number}\n{start} --> {stop}\n{label}\n\n")
    return "".join(cues)


def subrip_text(recording: WrittenRecording) -> str:
    return _cues(recording, ",", _MISREAD)


def webvtt_text(recording: WrittenRecording) -> str:
    name = re.sub(r"[&<>\r\n]", _reference, recording.name)
    return f"WEBVTT\n\n{_OUR_NOTE}{name}\n\n" + _cues(recording, ".", re.compile(r"[&<>]|\{(?=\\)"))
