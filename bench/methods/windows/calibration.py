"""Learning the decoder from scores that a method gives to subjects whom it did not train on."""

import logging
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from bench.core.errors import BenchError, described
from bench.core.settings import parts_of
from bench.methods.heads.decoding import Decoder, learn_decoder
from bench.methods.heads.head import inner_folds
from bench.methods.method import Example, Floats, NothingToLearnError, Training
from bench.methods.windows.spans import frame_classes

if TYPE_CHECKING:
    from bench.methods.windows import WindowMethod

_log = logging.getLogger(__name__)
_ENOUGH_FRAMES = 100_000
_FOLDS = 3

_Truth = Mapping[Example, NDArray[np.intp]]
_HeldOut = Iterator[tuple[NDArray[np.intp], Floats]]


def calibrated_decoder(method: "WindowMethod", training: Training) -> Decoder:
    """The decoder for a method whose encoder and head have been fitted to `training`."""
    truth = {
        example: frame_classes(example, method.classes, method.background) for example in training.examples
    }
    refit = method.encoder_memorises or not method.head.held_out
    held_out = list(_from_refitted_methods(method, training, truth)) if refit else []
    if refit and not held_out:
        _log.warning(
            "The decoder is calibrated on scores of the training data, so it smooths too little: no training "
            "subject can be left out. Train on labelled actions of at least two subjects."
        )
    held_out = held_out or list(_from_the_heads_folds(method, training, truth))
    unit = method.head.score_unit(np.concatenate([scores for _, scores in held_out]))
    in_units = [(frames, scores / unit) for frames, scores in held_out]
    decoder = learn_decoder(list(truth.values()), in_units, len(method.classes))
    return replace(decoder, gain=decoder.gain / unit)


def _from_the_heads_folds(method: "WindowMethod", training: Training, truth: _Truth) -> _HeldOut:
    """A subject whom no inner fold left out is scored by the final head."""
    without = {subject: fold.scores for fold in method.head.held_out for subject in fold.subjects}
    n_frames = 0
    for index in np.random.default_rng(training.seed).permutation(len(training.examples)):
        example = training.examples[index]
        if n_frames < _ENOUGH_FRAMES and (truth[example] >= 0).any():
            yield truth[example], method.frame_scores(example.features, without.get(example.subject))
            n_frames += example.features.n_frames


def _from_refitted_methods(method: "WindowMethod", training: Training, truth: _Truth) -> _HeldOut:
    """The encoder is fitted anew too, since it treats a subject whom it has seen unlike a new one.

    Groups mined from a subject make that subject's scores too good. Fisher vectors make them too bad: they
    are deviations that cancel over the mixture's training data, so one subject's oppose the others'.
    """
    n_frames = 0
    for subjects in [fold.subjects for fold in method.head.held_out] or _subject_folds(method, truth):
        parts = {name: part.tuned() for name, part in parts_of(method).items()}
        inner = replace(method, **parts, window_frames=method.window, decoder="none")
        try:
            inner.fit(replace(training, examples=[each for each in truth if each.subject not in subjects]))
        except NothingToLearnError:
            continue
        except Exception as error:
            raise BenchError(
                f"to calibrate the decoder, the method was fitted without {', '.join(sorted(subjects))}, "
                f"and that failed: {described(error)}"
            ) from error
        for example, frames in truth.items():
            if example.subject in subjects and (frames >= 0).any():
                known = inner.frame_scores(example.features)
                scores = np.full(
                    (len(known), len(method.classes)), inner.head.absent_score(known), np.float32
                )
                scores[:, [method.classes.index(label) for label in inner.classes]] = known
                yield frames, scores
                n_frames += len(frames)
        if n_frames >= _ENOUGH_FRAMES:
            return


def _subject_folds(method: "WindowMethod", truth: _Truth) -> list[frozenset[str]]:
    members = np.array([np.isin(range(len(method.classes)), frames) for frames in truth.values()])
    return inner_folds([example.subject for example in truth], members, _FOLDS)
