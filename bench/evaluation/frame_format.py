"""The frame rate and picture size that a model works at, and which recordings can be brought to them."""

import logging
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from fractions import Fraction
from statistics import median_low

from bench.core.errors import BenchError, blamed
from bench.core.recording import AssumedRate, Recording
from bench.evaluation.experiment import Subset
from bench.evaluation.resampling import Resampled
from bench.features.streams import choose_streams
from bench.io.limits import MAX_FRAME
from bench.methods.method import Method

_log = logging.getLogger(__name__)

_TOLERANCE = 1.05
"""Rates or sizes within this factor count as one: 29.97 and 30, or the mean rates of a phone's videos."""

_MOST_RATE_GAIN, _MOST_SIZE_GAIN = 2 * _TOLERANCE, 4 * _TOLERANCE
"""The largest factors by which a rate and a size are raised. docs/methods/frame-rate.md measures them."""

_MOST_PHASES = 12
"""Rates are matched by simple fractions, so that folds of nearly one rate share their features."""


@dataclass(frozen=True)
class FrameFormat:
    """The format of a recording, or the one that a model works at. 0 leaves every recording as it is.

    fps       frames a second
    side      the shorter side of the colour pictures, in pixels
    assumed   whether `fps` is only the default, because the data stated no rate
    """

    fps: float = 0
    side: int = 0
    assumed: bool = False

    def set_by(self, method: Method) -> "FrameFormat":
        """With the values that the method's parameters give in place of these."""
        stated = self if method.model_fps is None else replace(self, fps=method.model_fps, assumed=False)
        return stated if method.model_side is None else replace(stated, side=method.model_side)


class Resampler:
    """Brings the recordings of one dataset to a model's format. Every command passes through it."""

    def __init__(self, method: Method, recordings: Sequence[Recording]) -> None:
        self._method, self._streams = method, choose_streams(method, recordings)
        self._own = {recording.id: self._format_of(recording) for recording in recordings}

    def model_format(self, trained: Iterable[str]) -> FrameFormat:
        """The format of a model that is trained on these recordings. No other recording has a say."""
        formats = [self._own[name] for name in trained] or [FrameFormat()]
        fps = _shared([own.fps for own in formats], _MOST_RATE_GAIN)
        side = int(_shared([own.side for own in formats], _MOST_SIZE_GAIN))
        assumed = all(own.assumed for own in formats if _alike(own.fps, fps))
        return FrameFormat(fps, side, assumed).set_by(self._method)

    def subset(self, data: Subset, model: FrameFormat) -> Subset:
        """`data` as a model of this format is given it."""
        return replace(data, resampled={each.id: self.recording(each, model) for each in data.recordings})

    def recording(self, recording: Recording, model: FrameFormat) -> Resampled:
        """`recording` in the model's format. It is refused if too much would have to be made up."""
        own = self._own[recording.id]
        with blamed(recording.id):
            step = self._step(own, model)
            if step < 1 and recording.n_frames / step > MAX_FRAME:
                raise BenchError(
                    f"brought from {own.fps:.4g} to {model.fps:.4g} frames a second, it would pass the limit "
                    f"of {MAX_FRAME:,} frames. Check data.fps and model_fps."
                )
            return Resampled(recording, step, self._scale(own, model))

    def _format_of(self, recording: Recording) -> FrameFormat:
        if not self._method.counts_frames:
            return FrameFormat()
        side = 0
        if "colour" in self._streams and recording.colour:
            with suppress(Exception):  # The extraction reports it, with all other recordings that fail.
                side = min(next(iter(recording.colour())).shape[:2])
        return FrameFormat(float(recording.fps), side, isinstance(recording.fps, AssumedRate))

    def _step(self, own: FrameFormat, model: FrameFormat) -> Fraction:
        if _alike(own.fps, model.fps):
            return Fraction(1)
        if own.assumed:
            raise BenchError(
                f"it states no frame rate, and the model works at {model.fps:.4g} frames a second, not at "
                f"the default of {own.fps:.4g}. State its rate: fps in dataset.toml, or --set data.fps=RATE."
            )
        if model.assumed:
            raise BenchError(
                f"it has {own.fps:.4g} frames a second, but the training data stated no rate, and "
                f"{model.fps:.4g} is only the default. State the rate of the training data: fps in its "
                "dataset.toml or, for a saved model, --set model_fps=RATE."
            )
        if model.fps > _MOST_RATE_GAIN * own.fps and not {"graphs", "features"}.issuperset(self._streams):
            raise BenchError(
                f"it has {own.fps:.4g} frames a second, and the model works at {model.fps:.4g}. Below half "
                f"the model's rate, too much motion is missing. {self._remedy('model_fps', own.fps)}"
            )
        ratio = max(own.fps, model.fps) / min(own.fps, model.fps)
        simple = Fraction(ratio).limit_denominator(1 if _alike(ratio, round(ratio)) else _MOST_PHASES)
        return simple if own.fps > model.fps else 1 / simple

    def _scale(self, own: FrameFormat, model: FrameFormat) -> float:
        if _alike(own.side, model.side):
            return 1.0
        if model.side > _MOST_SIZE_GAIN * own.side:
            raise BenchError(
                f"its pictures have {own.side} pixels on the shorter side, and the model works at "
                f"{model.side}. Below a quarter of the model's size, too much detail is missing. "
                f"{self._remedy('model_side', own.side)}"
            )
        return model.side / own.side

    def _remedy(self, parameter: str, value: float) -> str:
        is_field = parameter in getattr(self._method, "__dataclass_fields__", ())
        first = "" if is_field else f", after you have added the field {parameter} to your method"
        return f"Train the model with --set {parameter}={value:.4g}{first}."


def in_format(method: Method, recording: Recording, model: FrameFormat) -> Resampled:
    """One recording in the format of a `model`, or in the one that the method's parameters give instead."""
    seen = Resampler(method, [recording]).recording(recording, model.set_by(method))
    _announce([seen])
    return seen


def to_extract(subsets: Iterable[Subset]) -> list[Recording]:
    """Each recording of `subsets`, once for each format that it is needed in."""
    seen = {each.recording.id: each for data in subsets for each in map(data.seen, data.names)}
    _announce(seen.values())
    return [seen[name].recording for name in sorted(seen)]


def _announce(resampled: Iterable[Resampled]) -> None:
    """Say how many recordings were changed, if any."""
    if changed := {each.original.id: each.recording.id for each in resampled if each.is_changed}:
        message = "Recordings brought to the model's frame rate or size: %d, such as %s."
        _log.warning(message, len(changed), changed[min(changed)])


def _alike(first: float, second: float) -> bool:
    return not (first and second) or max(first, second) <= _TOLERANCE * min(first, second)


def _shared(values: Sequence[float], most_gain: float) -> float:
    """The median, or else the highest value below it that the lowest can be raised to.

    It is never under half the median: a few poor recordings are refused, rather than spoil all the others.
    """
    if not (known := [value for value in values if value]):
        return 0
    median = median_low(known)
    least, most = median / (2 * _TOLERANCE), min(median, most_gain * min(known))
    return max((value for value in known if least <= value <= most), default=median)
