"""Times that are written with colons: clock times, and SMPTE timecodes that count frames."""

import re
from typing import NamedTuple

from bench.core.errors import BenchError

_CLOCK = re.compile(r"(?:([0-9]{1,4}):(?=[0-5]?[0-9]:))?([0-9]{1,5}):([0-5]?[0-9](?:[.,][0-9]+)?)")
_SMPTE = re.compile(r"([0-9]{1,2})[:;]([0-5][0-9])[:;]([0-5][0-9])([:;])([0-9]{1,3})")
_NTSC = 1000 / 1001


def clock_seconds(text: str) -> float | None:
    """The seconds in `hh:mm:ss.fff` or `mm:ss.fff`, or None for any other text.

    Examples
    --------
    >>> clock_seconds("1:02:03,5"), clock_seconds("90:30")
    (3723.5, 5430.0)
    """
    if not (match := _CLOCK.fullmatch(text)):
        return None
    return round(3600 * int(match[1] or 0) + 60 * int(match[2]) + float(match[3].replace(",", ".")), 9)


def clock_text(milliseconds: int, decimal_mark: str = ".") -> str:
    """A time as `hh:mm:ss.fff`."""
    seconds, fraction = divmod(milliseconds, 1000)
    return f"{seconds // 3600:02}:{seconds // 60 % 60:02}:{seconds % 60:02}{decimal_mark}{fraction:03}"


class Timecode(NamedTuple):
    """`hh:mm:ss:ff`, or `hh:mm:ss;ff` for drop-frame. Which moment it names depends on the frame rate."""

    text: str
    seconds: int
    frames: int
    drop_frame: bool

    @classmethod
    def parse(cls, text: str) -> "Timecode | None":
        if not (match := _SMPTE.fullmatch(text)):
            return None
        seconds = 3600 * int(match[1]) + 60 * int(match[2]) + int(match[3])
        return cls(text, seconds, int(match[5]), match[4] == ";")

    def frame(self, fps: float) -> int:
        """The number of the frame, counted from 00:00:00:00.

        Drop-frame timecode skips two numbers (four at 59.94) in every minute but each tenth.

        Examples
        --------
        >>> Timecode.parse("00:01:00;02").frame(29.97), Timecode.parse("00:01:00:02").frame(29.97)
        (1800, 1802)
        """
        per_second = round(fps)
        if self.frames >= per_second or (re.search(r"[0-9]{3}$", self.text) and per_second <= 100):
            raise BenchError(
                f"the timecode {self.text} names a frame that a second does not have at {fps:g} fps. State "
                'the timecodes\' rate, as in time_unit = "50 fps", or put a point before milliseconds.'
            )
        frame = self.seconds * per_second + self.frames
        if not self.drop_frame:
            return frame
        minutes, second = divmod(self.seconds, 60)
        skipped = per_second // 15
        if per_second not in (30, 60) or abs(fps - per_second * _NTSC) > 0.01:
            raise BenchError(
                f"{self.text} is drop-frame timecode, which is for 29.97 or 59.94 fps, not {fps:g}. "
                'State the timecodes\' rate, as in time_unit = "29.97 fps".'
            )
        if minutes % 10 and not second and self.frames < skipped:
            raise BenchError(f"drop-frame timecode has no {self.text}. If it drops none, write : for ;.")
        return frame - skipped * (minutes - minutes // 10)


class TimecodeSpan(NamedTuple):
    """A row's two timecodes. `fps` is their rate, if the user has stated it."""

    start: Timecode
    stop: Timecode
    fps: float | None
    stop_inclusive: bool

    def seconds(self, recording_fps: float) -> tuple[float, float]:
        fps = self.fps or recording_fps
        return self.start.frame(fps) / fps, (self.stop.frame(fps) + self.stop_inclusive) / fps
