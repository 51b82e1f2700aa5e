"""ELAN's `.eaf` files. pympi writes them; it cannot read valid files that lack optional attributes."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import unquote

from bench.core.errors import BenchError
from bench.io.annotations.formats.written import Written, WrittenRecording
from bench.io.annotations.settings import TableFormat
from bench.io.annotations.table import Table, chosen, media_name, own_name, seconds_cell, text_cell
from bench.io.limits import MAX_XML_DEPTH
from bench.io.tables import Row
from bench.io.xml import XmlReader

TIER_COLUMNS = ("start", "stop", "label", "tier", "participant")

_OUR_TYPE, _OUR_TIER, _OUR_PROPERTY = "bench actions", "actions", "bench recording"
_OUR_TIERS = re.compile(rf"{_OUR_TIER}(?: \((.*)\))?(?: \d+)?", re.DOTALL)
_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")


@dataclass
class _Annotation:
    """It has two time slots, or else a `parent` whose time it shares with its siblings."""

    id: str
    line: int
    slots: tuple[str, str] | None
    parent: str | None
    previous: str | None
    text: list[str] = field(default_factory=list)

    @property
    def value(self) -> str:
        return text_cell("".join(self.text))


@dataclass
class _Tier:
    attributes: dict[str, str]
    annotations: list[_Annotation] = field(default_factory=list)


class _Document(XmlReader):
    def __init__(self, path: Path) -> None:
        super().__init__(path)
        self.media: list[dict[str, str]] = []
        self.slots_ms: dict[str, float] = {}
        self.tiers: dict[str, _Tier] = {}
        self.recording: list[str] = []
        self._annotations: list[_Annotation] = []
        self._text: list[str] | None = None
        self.parser.CharacterDataHandler = self._characters

    def start(self, tag: str, attributes: dict[str, str]) -> None:
        get = attributes.get
        if not self.open_tags and tag != "ANNOTATION_DOCUMENT":
            self.refuse("this is no ELAN document. Give an .eaf file that ELAN saved.")
        if tag == "HEADER" and get("TIME_UNITS", "milliseconds") != "milliseconds":
            self.refuse(f"the times are in {get('TIME_UNITS')}. Open the file in ELAN, and save it again.")
        elif tag == "MEDIA_DESCRIPTOR":
            self.media.append(attributes | {"TIME_ORIGIN": str(self._whole(get("TIME_ORIGIN") or "0"))})
        elif tag == "PROPERTY" and get("NAME") == _OUR_PROPERTY:
            self._text = self.recording
        elif tag == "TIME_SLOT" and get("TIME_VALUE"):
            self.slots_ms[get("TIME_SLOT_ID", "")] = self._whole(attributes["TIME_VALUE"])
        elif tag == "TIER":
            self._annotations = self.tiers.setdefault(get("TIER_ID", ""), _Tier(attributes)).annotations
        elif tag in ("ALIGNABLE_ANNOTATION", "REF_ANNOTATION"):
            slots = (
                None if tag == "REF_ANNOTATION" else (get("TIME_SLOT_REF1", ""), get("TIME_SLOT_REF2", ""))
            )
            references = get("ANNOTATION_REF"), get("PREVIOUS_ANNOTATION")
            line = self.parser.CurrentLineNumber
            self._annotations.append(_Annotation(get("ANNOTATION_ID", ""), line, slots, *references))
        elif tag == "ANNOTATION_VALUE" and self._annotations:
            self._text = self._annotations[-1].text

    def end(self, tag: str) -> None:
        self._text = None

    def _characters(self, text: str) -> None:
        if self._text is not None:
            self._text.append(text)

    def _whole(self, text: str) -> int:
        if not re.fullmatch(r"-?[0-9]{1,15}", text.strip()):
            self.refuse(f"{text[:40]!r} is no time in milliseconds. Correct it.")
        return int(text)


def read(path: Path, stated: TableFormat) -> Table:
    """The chosen tiers, in seconds of the video. The tiers that `text` wrote count as one."""
    document = _Document(path)
    document.read(path)
    sizes = {name: len(tier.annotations) for name, tier in document.tiers.items()}
    filled = [name for name, size in sizes.items() if size]
    all_ours = all(_hand_of(document.tiers[name]) is not None for name in filled)
    names = filled if all_ours and not stated.tier else chosen(path, "tier", stated.tier, sizes)
    video = _video(document.media, own_name(path))
    offset_ms = int(video.get("TIME_ORIGIN", 0))
    rows = []
    for name in names:
        tier, spans_ms = document.tiers[name], _spans_ms(document, name)
        hand = _hand_of(tier)
        for annotation in tier.annotations:
            if annotation.id not in spans_ms:
                raise BenchError(
                    f'{path}, line {annotation.line}: an annotation of the tier "{name}" is not aligned with '
                    "any time. Align it in ELAN, or choose another tier."
                )
            start, stop = (seconds_cell((ms + offset_ms) / 1000) for ms in spans_ms[annotation.id])
            cells = {"start": start, "stop": stop, "label": annotation.value, "hand": text_cell(hand or "")}
            cells["tier"] = text_cell(name if hand is None else _OUR_TIER)
            cells["participant"] = text_cell(tier.attributes.get("PARTICIPANT", ""))
            rows.append(Row(path, annotation.line, cells))
    written_for = "".join(document.recording)
    recordings = [written_for, own_name(path)] if written_for else [own_name(path), _name_of(video)]
    return Table(
        path, (*TIER_COLUMNS, "hand"), rows, time_unit="seconds", names=recordings, may_be_blank=True
    )


def _hand_of(tier: _Tier) -> str | None:
    """None for a tier that is not ours."""
    ours = tier.attributes.get("LINGUISTIC_TYPE_REF") == _OUR_TYPE
    match = _OUR_TIERS.fullmatch(tier.attributes.get("TIER_ID", ""))
    return match[1] or "" if ours and match else None


def _name_of(media: dict[str, str]) -> str:
    return media_name(unquote(media.get("MEDIA_URL") or media.get("RELATIVE_MEDIA_URL", "")))


def _video(media: Sequence[dict[str, str]], name: str) -> dict[str, str]:
    """The linked file whose offset counts: the video of this name, or else the first."""
    videos = [file for file in media if not file.get("MIME_TYPE", "").startswith("audio")] or media
    return next((file for file in videos if _name_of(file) == name), videos[0] if videos else {})


def _spans_ms(document: _Document, name: str) -> dict[str, tuple[float, float]]:
    """The times of the annotations of a tier and of those it depends on, where they can be known."""
    lineage: list[_Tier] = []
    while name in document.tiers and len(lineage) < MAX_XML_DEPTH:
        lineage.insert(0, document.tiers[name])
        name = lineage[0].attributes.get("PARENT_REF", "")
    slots_ms, spans = dict(document.slots_ms), dict[str, tuple[float, float]]()
    for tier in lineage:
        aligned = {annotation.id: annotation.slots for annotation in tier.annotations if annotation.slots}
        _fill_unaligned(slots_ms, dict(aligned.values()))
        for key, (first, last) in aligned.items():
            if first in slots_ms and last in slots_ms:
                spans[key] = slots_ms[first], slots_ms[last]
        children: dict[str, list[_Annotation]] = defaultdict(list)
        for annotation in tier.annotations:
            if annotation.parent in spans:
                children[annotation.parent].append(annotation)
        for parent, siblings in children.items():
            start, stop = spans[parent]
            step = (stop - start) / len(siblings)
            for index, annotation in enumerate(_in_order(siblings)):
                spans[annotation.id] = start + index * step, start + (index + 1) * step
    return spans


def _fill_unaligned(slots_ms: dict[str, float], following: dict[str, str]) -> None:
    """Space the slots without a time evenly between their neighbours, as ELAN shows them."""
    for first in [slot for slot in following if slot in slots_ms]:
        between, slot = [], following.pop(first)
        while slot not in slots_ms and slot in following:
            between.append(slot)
            slot = following.pop(slot)
        if slot in slots_ms:
            step = (slots_ms[slot] - slots_ms[first]) / (len(between) + 1)
            slots_ms |= {inner: slots_ms[first] + index * step for index, inner in enumerate(between, 1)}


def _in_order(siblings: Sequence[_Annotation]) -> Sequence[_Annotation]:
    """By their links to each other; in file order if those do not form one chain."""
    after = {annotation.previous: annotation for annotation in siblings}
    ordered: list[_Annotation] = []
    while annotation := after.pop(ordered[-1].id if ordered else None, None):
        ordered.append(annotation)
    return ordered if len(ordered) == len(siblings) else siblings


def text(recording: WrittenRecording) -> str:
    """A document with a tier for each hand, and further tiers for overlaps, which ELAN forbids in one."""
    from pympi.Elan import Eaf, to_string

    for name in (recording.name, *(row.label + (row.hand or "") for row in recording.rows)):
        if _NOT_XML.search(name):
            raise BenchError(f"{name!r} holds a control character, which ELAN cannot. Write .csv or .json.")
    document = Eaf(author="bench")
    document.remove_tier("default")
    document.add_linguistic_type(_OUR_TYPE)
    document.add_property(_OUR_PROPERTY, recording.name)
    if recording.video:
        kind = {".mp4": "video/mp4", ".mpg": "video/mpeg", ".mov": "video/quicktime"}
        video = recording.video.absolute()
        document.add_linked_file(video.as_uri(), mimetype=kind.get(video.suffix.lower(), "video/*"))
    for name, rows in (_tiers(recording.rows) or {_OUR_TIER: []}).items():
        subjects = {row.others.get("subject") for row in rows}
        document.add_tier(name, _OUR_TYPE, part=subjects.pop() if len(subjects) == 1 else None)
        for row in rows:
            document.add_annotation(name, *row.milliseconds, row.label)
    body = to_string(document).replace("\r", "&#13;").strip()
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{body}\n'


def _tiers(rows: Iterable[Written]) -> dict[str, list[Written]]:
    lanes: dict[tuple[str | None, str | None], list[list[Written]]] = defaultdict(list)
    for row in sorted(rows, key=lambda row: row.milliseconds):
        own = lanes[row.hand, row.others.get("subject")]
        free = next((lane for lane in own if lane[-1].milliseconds[1] <= row.milliseconds[0]), None)
        if free is None:
            own.append(free := [])
        free.append(row)
    tiers: dict[str, list[Written]] = {}
    used: dict[str, int] = defaultdict(int)
    for (hand, _), own in lanes.items():
        name = f"{_OUR_TIER} ({hand})" if hand else _OUR_TIER
        for lane in own:
            used[name] += 1
            tiers[name if used[name] == 1 else f"{name} {used[name]}"] = lane
    return tiers
