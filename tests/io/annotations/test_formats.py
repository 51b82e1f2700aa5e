"""The layouts that annotation tools write. BORIS's follow the source of its versions 7.13, 8.9 and 9.15."""

from datetime import timedelta

import pytest

from bench.core.errors import BenchError
from bench.datasets.settings import updated
from bench.io.annotations.checks import in_frames, read_checked
from bench.io.annotations.settings import TableFormat
from bench.io.annotations.timecodes import Timecode
from bench.io.annotations.timing import Clock
from tests.io.samples import put
from tests.io.workbooks import ELAPSED, sheet_xml, write_workbook

TAKE = {"take": [(25, 60, "cut"), (75, 1600, "stir")]}
HEADER = "recording,start,stop,label\n"


def spans(path, fps=25, **settings):
    stated = updated(TableFormat(), {key.replace("__", "."): value for key, value in settings.items()})
    return {
        name: [
            (*row.segment.span, row.segment.label)
            for row in in_frames(rows, stated, Clock(0, fps))
            if row.segment
        ]
        for name, rows in read_checked(path, stated).items()
    }


def tabs(*rows):
    return "".join(row.replace("|", "\t") + "\r\n" for row in rows)


SAME = {
    "clock": HEADER + "take,00:00:01.000,00:00:02.400,cut\ntake,00:00:03,00:01:04,stir\n",
    "minutes": HEADER + "take,0:01,0:02.4,cut\ntake,00:03,1:04,stir\n",
    "commas": "recording;start;stop;label\ntake;0:00:01,0;0:00:02,4;cut\ntake;0:00:03,0;0:01:04,0;stir\n",
    "smpte": HEADER + "take,00:00:01:00,00:00:02:10,cut\ntake,00:00:03:00,00:01:04:00,stir\n",
    "seconds": "start_s,stop_s,label\n1,2.4,cut\n3,64,stir\n",
    "frames": "start,stop,label,note\n25,60,cut,with the big knife\n75,1600,stir,\n",
    "audacity": tabs("1.000000|2.400000|cut", "3.000000|64.000000|stir", "70.000000|71.000000|"),
    "audacity commas": tabs("1,000000|2,400000|cut", "\\|100,5|900,0", "3,000000|64,000000|stir"),
    "elan": tabs("a||1.0|2.4|1.4|cut", "a||3.0|64.0|61.0|stir", "a||70.0|71.0|1.0|"),
    "elan participant": tabs("a|7|1000|2400|1400|cut", "a|7|3000|64000|61000|stir"),
    "audacity quoted": tabs('"1.000000"|"2.400000"|"cut"', '"3.000000"|"64.000000"|"stir"'),
    "elan resaved": tabs("a|1|2.4|1.4|cut", "a|3|64|61|stir"),
    "elan msec": tabs("a||1000|2400|cut", "a||3000|64000|stir"),
    "elan short": tabs("a|00:00:01.000|00:00:02.400|cut", "a|00:00:03.000|00:01:04.000|stir"),
    "elan no tier": tabs(
        "00:00:01.000|00:00:02.400|00:00:01.400|cut", "00:00:03.000|00:01:04.000|00:01:01.000|stir"
    ),
    "elan two formats": tabs(
        '"#file:///C:/take.mp4 -- offset: 0, duration: 00:02:00.000 / 120.0 / 120000, ms per sample: 40.0"',
        "",
        "a|Ana|00:00:01.000|1.0|00:00:02.400|2.4|00:00:01.400|1.4|cut|take.eaf|C:\\take.eaf",
        "a|Ana|00:00:03.000|3.0|00:01:04.000|64.0|00:01:01.000|61.0|stir|take.eaf|C:\\take.eaf",
    ),
    "elan csv": '"a","",1.0,2.4,1.4,"cut"\n"a","",3.0,64.0,61.0,"stir"\n',
    "elan columns": tabs(
        "Begin Time - msec|End Time - msec|Duration - msec|Actions|default",
        "1000|2400|1400|cut|",
        "3000|64000|61000|stir|",
    ),
    "elan with a header": tabs(
        "Tier|Participant|Begin Time - ss.msec|End Time - ss.msec|Annotation",
        "a|Ana|1.0|2.4|cut",
        "a|Ana|3.0|64.0|stir",
    ),
    "boris 7 aggregated": tabs(
        "Observation id|Media file|Total length|FPS|Subject|Behavior|Behavior type|Start (s)|Stop (s)",
        "o|C:\\films\\take.MP4|120.0|25.0|No focal subject|cut|STATE|1.000|2.400",
        "o|C:\\films\\take.MP4|120.0|25.0|No focal subject|stir|STATE|3.000|64.000",
    ),
    "boris 7 tabular": tabs(
        *("Observation id|o", "Media file(s)", "Player #1|/films/take.mp4", "Player #2|side.mp4"),
        *("Time offset (s)|10.0", "independent variables", "variable|value", "age|3", ""),
        "Time|Media file path|Total length|FPS|Subject|Behavior|Modifier 1|Comment|Status",
        *(
            f"{time}|/films/take.mp4|120.0|25.0||{label}|||{status}"
            for time, label, status in [
                (11, "cut", "START"),
                (12.4, "cut", "STOP"),
                (13, "stir", "START"),
                (74, "stir", "STOP"),
            ]
        ),
    ),
    "boris 9 aggregated": (
        "Observation id,Source,Time offset (s),FPS (frame/s),Subject,"
        "Observation duration by subject by observation,Behavior,Modifier #1,Behavior type,"
        "Start (s),Stop (s),Duration (s),Media file name,Image index start,Image index stop\n"
        "o,player #1:take.mp4|player #2:b.mp4,-1,25|25,Ana,62.4,cut,,STATE,0,1.4,1.4,take.mp4,25,60\n"
        "o,player #1:take.mp4|player #2:b.mp4,-1,25|25,Ana,62.4,stir,,STATE,2,63,61,take.mp4,75,1600\n"
    ),
    "boris 9 tabular": tabs(
        "Observation id|Source|Time offset (s)|FPS|Subject|Behavior|Behavior type|Time|Media file name",
        "o|player #1:take.mp4|0.0|25.000||cut|START|1,000|take.mp4",
        "o|player #1:take.mp4|0.0|25.000||cut|STOP|2,400|take.mp4",
        "o|player #1:take.mp4|0.0|25.000||stir|START|3,000|take.mp4",
        "o|player #1:take.mp4|0.0|25.000||stir|STOP|64,000|take.mp4",
    ),
}


@pytest.mark.parametrize("layout", SAME)
def test_every_layout_of_text_gives_the_same_spans(tmp_path, layout):
    assert spans(put(tmp_path / "take.txt", SAME[layout])) == TAKE


@pytest.mark.parametrize(
    ("name", "text"),
    [
        (
            "take.srt",
            "1\r\n00:00:01,000 --> 00:00:02,400 X1:1\r\n<i>cut</i>\r\n"
            "2\r\n00:00:03,000 --> 00:01:04,000\r\nstir",
        ),
        (
            "take.vtt",
            "\ufeffWEBVTT - x\nKind: captions\n\nNOTE a\nb\n\nfirst\n00:01.000 --> 00:02.400 align:start\n"
            "<v Ana>cut\n\nSTYLE\n::cue {}\n\n00:03.000 --> 01:04.000\nstir\n",
        ),
        (
            "take.json",
            '[{"start": 25, "stop": 60, "label": "cut"}, {"start": 75, "stop": 1600, "label": "stir"}]',
        ),
    ],
)
def test_subtitles_and_json_of_other_programs(tmp_path, name, text):
    assert spans(put(tmp_path / name, text)) == TAKE


def test_a_mapped_header_gives_its_unit(tmp_path):
    path = put(tmp_path / "a.csv", "video,On (ms),Off (ms),act\ntake,1000,2400,cut\ntake,3000,64000,stir\n")
    columns = {"recording": "video", "start": "On (ms)", "stop": "Off (ms)", "label": "act"}
    assert spans(path, columns=columns) == TAKE


def test_labels_and_tiers_may_be_numbers(tmp_path):
    assert spans(put(tmp_path / "a.txt", tabs("1.000000|2.000000|7"))) == {"a": [(25, 50, "7")]}
    path = put(tmp_path / "a.txt", tabs("1||1.0|2.0|1.0|7", "2||1.0|3.0|2.0|8"))
    assert spans(path, tier="2") == {"a": [(25, 75, "8")]}


@pytest.mark.parametrize(("fps", "skipped"), [(30000 / 1001, 2), (60000 / 1001, 4)])
def test_drop_frame_timecode_numbers_every_frame_once(fps, skipped):
    codes = [
        f"00:{minute:02}:{second:02};{frame:02}"
        for minute in range(12)
        for second in range(60)
        for frame in range(skipped if minute % 10 and not second else 0, round(fps))
    ]
    assert [Timecode.parse(code).frame(fps) for code in codes[::7]] == list(range(0, len(codes), 7))


def test_timecode_counts_frames_and_may_have_its_own_rate(tmp_path):
    path = put(tmp_path / "a.csv", HEADER + "a,00:10:00:00,00:10:00:10,cut\n")
    assert spans(path, 30000 / 1001) == {"a": [(18000, 18010, "cut")]}
    assert spans(path, 50, time_unit="25 fps", stop_inclusive=True) == {"a": [(30000, 30022, "cut")]}


POINTS = tabs("1.000000|1.000000|click", "2.000000|2.010000|blink", "3.000000|4.000000|cut")
SLOW_CODES = "".join(f"a,00:00:0{n}:0{n},00:00:0{n}:2{n},cut\n" for n in range(1, 5))


@pytest.mark.parametrize(
    ("text", "fps", "message"),
    [
        (POINTS, 25, 'point event.*"click".*points = "skip".*points = "frame"'),
        (SAME["audacity"], None, "in seconds, but nothing gives the frame rate.*fps"),
        (SAME["audacity"].replace("3.000000", "#DIV/0!"), 25, "line 2: start is '#DIV/0!'"),
        (SAME["audacity"].replace("cut", "cut\nfinely"), 25, "line 2: start is 'finely'"),
        (SAME["smpte"], None, "nothing gives the frame rate"),
        (SAME["elan"] + tabs("b||1.0|2.0|1.0|hi"), 25, r'several tiers: "a" \(3\), "b" \(1\).*tier = "a"'),
        (tabs("take|0|120|cut"), 25, 'no header.*time_unit = "milliseconds"'),
        (HEADER + "a,00:00:01:00,00:00:01:27,cut\n", 25, "line 2: .*a second does not have at 25"),
        (HEADER + "a,00:00:01;00,00:00:01;20,cut\n", 25, "drop-frame.*not 25"),
        (HEADER + "a,00:01:00;00,00:01:01;20,cut\n", 29.97, "has no 00:01:00;00"),
        (HEADER + SLOW_CODES, 50, "timecodes stay below half"),
        (HEADER + "a,00:05:00,01:30:00,cut\na,02:00:00,02:10:00,stir\n", 25, "whole minutes"),
        (HEADER + "a,0:01,0:75,cut\n", 25, "stop is '0:75'"),
        ("video,start,stop,label\na,0,9,cut\nb,0,9,stir\n", 25, 'columns.recording = "video"'),
        (
            "start,stop,label,start_s,stop_s\n0,50,cut,0,2.0\n",
            30,
            'stop_s is frame 60.*time_unit = "seconds"',
        ),
        (SAME["boris 9 tabular"].replace("STOP\t64", "START\t64"), 25, "'stir' starts, but never stops"),
        (SAME["boris 9 tabular"].replace("START\t1,", "STOP\t1,"), 25, "'cut' stops, but has not started"),
        (SAME["boris 7 aggregated"].replace("64.000", "NA"), 25, "line 3: the event has no time"),
    ],
    ids=lambda value: "",
)
def test_what_is_ambiguous_is_refused_with_the_choices(tmp_path, text, fps, message):
    with pytest.raises(BenchError, match=message):
        spans(put(tmp_path / "a.txt", text), fps)


def test_points_are_left_out_or_get_a_frame(tmp_path):
    path = put(tmp_path / "a.txt", POINTS)
    assert spans(path, points="skip") == {"a": [(75, 100, "cut")]}
    assert spans(path, points="frame") == {"a": [(25, 26, "click"), (50, 51, "blink"), (75, 100, "cut")]}


def test_boris_observations_of_one_video_stay_apart_and_subjects_can_be_chosen(tmp_path):
    rows = ["anna|v.mp4|left|cut|1|2", "anna|v.mp4|right|hold|1|3", "ben|v.mp4|left|cut|1|4"]
    path = put(
        tmp_path / "a.tsv", tabs("Observation id|Media file|Subject|Behavior|Start (s)|Stop (s)", *rows)
    )
    assert spans(path, tier="left") == {"anna": [(25, 50, "cut")], "ben": [(25, 100, "cut")]}


@pytest.mark.parametrize(
    ("rows", "sign"),
    [
        (["101|102|NA", "130|140|NA"], "end at 140 s, but the media at 120 s"),
        (["-1|2|NA", "3|4|NA"], "begin at -1 s"),
        (["11|12|25", "13|14|75"], "10.0 s from those of their frame numbers"),
    ],
)
def test_an_offset_that_boris_does_not_state_is_refused_where_it_shows(tmp_path, rows, sign):
    header = "Observation id|Media file|Total length|FPS|Behavior|Start (s)|Stop (s)|Image index start"
    rows = [f"o|v.mp4|120.0|25.0|cut|{row}" for row in rows]
    with pytest.raises(BenchError, match=f"{sign}.*Time offset"):
        spans(put(tmp_path / "a.tsv", tabs(header, *rows)))
    offset = float(rows[0].split("|")[5]) - 1
    stated = tabs(header + "|Time offset (s)", *(f"{row}|{offset}" for row in rows))
    assert spans(put(tmp_path / "a.tsv", stated))["v"][0][0] == 25


def test_a_point_of_boris_needs_no_stop(tmp_path):
    rows = "Observation id|Behavior|Behavior type|Start (s)|Stop (s)", "o|tap|POINT|1.000|NA"
    assert spans(put(tmp_path / "a.tsv", tabs(*rows)), points="frame") == {"o": [(25, 26, "tap")]}


def test_a_variable_of_boris_may_be_the_subject(tmp_path):
    path = put(tmp_path / "a.tsv", SAME["boris 7 tabular"].replace("age\t3", "Subject\tAna"))
    assert spans(path, tier="Ana") == TAKE


def eaf(tiers, slots, header=""):
    order = "".join(
        f'<TIME_SLOT TIME_SLOT_ID="t{n}"' + ("/>" if ms is None else f' TIME_VALUE="{ms}"/>')
        for n, ms in enumerate(slots)
    )
    body = f"<HEADER>{header}</HEADER><TIME_ORDER>{order}</TIME_ORDER>{tiers}"
    return f"<ANNOTATION_DOCUMENT>{body}</ANNOTATION_DOCUMENT>"


def tier(name, *annotations, parent=""):
    inner = "".join(f"<ANNOTATION>{annotation}</ANNOTATION>" for annotation in annotations)
    return f'<TIER TIER_ID="{name}" PARENT_REF="{parent}">{inner}</TIER>'


def aligned(label, first, last):
    slots = f'ANNOTATION_ID="{label}" TIME_SLOT_REF1="t{first}" TIME_SLOT_REF2="t{last}"'
    return (
        f"<ALIGNABLE_ANNOTATION {slots}><ANNOTATION_VALUE>{label}</ANNOTATION_VALUE></ALIGNABLE_ANNOTATION>"
    )


def referring(label, parent, previous=""):
    links = f'ANNOTATION_ID="{label}" ANNOTATION_REF="{parent}"'
    links += f' PREVIOUS_ANNOTATION="{previous}"' if previous else ""
    return f"<REF_ANNOTATION {links}><ANNOTATION_VALUE>{label}</ANNOTATION_VALUE></REF_ANNOTATION>"


TIERS = (
    tier("manner", referring("slow", "b", "fast"), referring("fast", "b"), parent="phases")
    + tier("actions", aligned("cut", 0, 3))
    + tier("phases", aligned("a", 0, 1), aligned("b", 1, 2), aligned("c", 2, 3), parent="actions")
    + tier("empty")
)
SLOTS = [1000, None, None, 7000]


def test_dependent_tiers_share_their_parents_time_evenly(tmp_path):
    path = put(tmp_path / "a.eaf", eaf(TIERS, SLOTS))
    assert spans(path, 1, tier="phases") == {"a": [(1, 3, "a"), (3, 5, "b"), (5, 7, "c")]}
    assert spans(path, 1, tier="[act*,manner]") == {"a": [(1, 7, "cut"), (4, 5, "slow"), (3, 4, "fast")]}
    assert spans(path, 1, tier="actions", columns__label="tier") == {"a": [(1, 7, "actions")]}
    assert spans(path, 1, tier="empty") == {"a": []}


def test_the_videos_offset_is_added(tmp_path):
    media = (
        '<MEDIA_DESCRIPTOR MEDIA_URL="file:///a.wav" MIME_TYPE="audio/x-wav" TIME_ORIGIN="9000"/>'
        '<MEDIA_DESCRIPTOR MEDIA_URL="file:///side.mp4" MIME_TYPE="video/mp4" TIME_ORIGIN="5000"/>'
        '<MEDIA_DESCRIPTOR MEDIA_URL="file:///my%20take.mp4" MIME_TYPE="video/mp4" TIME_ORIGIN="2000"/>'
    )
    text = eaf(tier("actions", aligned("cut", 0, 3)), SLOTS, media)
    assert spans(put(tmp_path / "my take.eaf", text), 1) == {"my take": [(3, 9, "cut")]}
    assert spans(put(tmp_path / "other.eaf", text), 1) == {"other": [(6, 12, "cut")]}


BOMB = '<!DOCTYPE a [<!ENTITY b "bb">]>'


@pytest.mark.parametrize(
    ("text", "settings", "message"),
    [
        (eaf(TIERS, SLOTS), {}, r'"manner" \(2\), "actions" \(1\), "phases" \(3\)\. Choose'),
        (eaf(TIERS, SLOTS), {"tier": "Phases"}, 'no tier "Phases".*"phases"'),
        (eaf(TIERS, [1000, None, None, None]), {"tier": "phases"}, "not aligned"),
        (BOMB + eaf(TIERS, SLOTS), {}, "DOCTYPE"),
        (eaf("<a>" * 40 + "</a>" * 40, []), {}, "32 levels"),
        (eaf(TIERS, SLOTS)[:-30], {}, "cut short"),
        ("<annotations/>", {}, "no ELAN document"),
    ],
    ids=lambda value: "",
)
def test_faulty_elan_files(tmp_path, text, settings, message):
    with pytest.raises(BenchError, match=message):
        spans(put(tmp_path / "a.eaf", text), **settings)


def timed_rows(recording="take"):
    times = [timedelta(seconds=seconds) for seconds in (1, 2.4, 3, 64)]
    header = [None, "Recording", "Start", "Stop", "Label"]
    return [
        ["My study"],
        [],
        header,
        [None, "take", *times[:2], "cut"],
        [None, recording, *times[2:], "stir"],
    ]


@pytest.mark.parametrize(
    "sheet",
    [
        timed_rows(),
        sheet_xml(timed_rows(), ELAPSED),
        sheet_xml(timed_rows(None), after='<mergeCells><mergeCell ref="B4:B5"/></mergeCells>'),
        [["start", "stop", "label"], [25, 60.0, "cut"], [75, 1600, "stir"]],
        [line.split("\t") for line in SAME["boris 7 tabular"].splitlines()],
    ],
    ids=["times of day", "durations", "merged", "frames", "boris"],
)
def test_workbooks(tmp_path, sheet):
    assert spans(write_workbook(tmp_path / "take.xlsx", {"Notes": [["Read me"]], "Data": sheet})) == TAKE


def test_several_sheets_are_a_choice(tmp_path):
    sheets = {name: [["start", "stop", "label"], [0, 9, label]] for name, label in (("a", 7), ("b", "stir"))}
    path = write_workbook(tmp_path / "book.xlsx", sheets)
    with pytest.raises(BenchError, match=r'several sheets: "a".*"b".*sheet = "a"'):
        spans(path)
    assert spans(path, sheet="b") == {"book": [(0, 9, "stir")]}
    assert spans(path, sheet="*") == {"a": [(0, 9, "7")], "b": [(0, 9, "stir")]}


@pytest.mark.parametrize(
    ("sheet", "message"),
    [
        (BOMB + sheet_xml(timed_rows()), "DOCTYPE"),
        (sheet_xml([], after="<a>" * 40 + "</a>" * 40), "32 levels"),
        (
            sheet_xml([[1, 2]]).replace("B1", "XFD1048576"),
            "cells",
        ),
        ([["start", "stop", "label"], [0, "x", "cut"]], 'sheet "Data", row 2: stop'),
    ],
    ids=lambda value: "",
)
def test_faulty_workbooks(tmp_path, sheet, message):
    with pytest.raises(BenchError, match=message):
        spans(write_workbook(tmp_path / "a.xlsx", {"Data": sheet}))
