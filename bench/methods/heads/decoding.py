"""A duration-aware (semi-Markov) Viterbi decoder over per-frame class margins."""

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from itertools import pairwise, product
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bench.core.jit import kernel
from bench.core.segment import constant_spans
from bench.methods.method import Arrays
from bench.metrics.run_lengths import RunLengths
from bench.metrics.segmental import count_hits, f1_score

HeldOut = Sequence[tuple[NDArray[np.intp], NDArray[np.float32]]]

_GAIN_RIDGE = 5e-4  # Keeps the gain finite when every held-out frame is right.
_STEPS_PER_SEGMENT = 40
_MAX_STEPS = 600
_PRIOR_LOG_DEVIATION = 0.5
_PRIOR_SEGMENTS = 3.0
_EVIDENCE_PER_SEGMENT = (2.0, 4.0, 8.0, 16.0, 32.0)
_SHARE_DISCOUNT = 0.5
_SEGMENT_CREDIT = 3.0
_LEAST_MERIT_GAINED = 2.0


@dataclass(frozen=True, eq=False)
class Decoder:
    """Log probabilities of a sequence of segments, in steps of `step_frames`.

    first, transitions   of the first class, and of a class given the one before it
    durations            (classes, steps) of lasting 1, 2, ... steps; `tail` is added for each further step
    gain                 turns margins into log posteriors, up to a constant
    evidence             what a step's posteriors weigh: neighbouring windows say nearly the same
    """

    step_frames: int
    first: NDArray[np.float64]
    transitions: NDArray[np.float64]
    durations: NDArray[np.float64]
    tail: NDArray[np.float64]
    gain: float
    evidence: float

    def decode(self, margins: NDArray[np.float32]) -> NDArray[np.intp]:
        """The class of each frame on the most probable path through `margins` (frames, classes)."""
        starts = np.arange(0, len(margins), self.step_frames)
        sums = np.add.reduceat(margins, starts, axis=0, dtype=np.float64)
        emissions = sums * (self.gain * self.evidence / self.step_frames)
        path = best_path(emissions, self.first, self.transitions, self.durations, self.tail)
        return np.repeat(path, self.step_frames)[: len(margins)]

    def for_weak_scores(self, log_shares: NDArray[np.float64]) -> "Decoder":
        """This decoder without two biases that turn weak scores into one segment of the commonest class.

        The margins favour common classes, and the order and durations do so a second time. So the posteriors
        are divided by a power of the classes' shares, as in hybrid hidden Markov models. Also, a segment's
        probability is spread over many nearly equal lengths, of which the best path collects only one. So
        each segment gets a credit. Both go into the durations, since they depend on class and length alone.
        """
        per_step = -_SHARE_DISCOUNT * self.evidence * log_shares
        durations = self.durations + np.outer(per_step, np.arange(1, self.durations.shape[1] + 1))
        return replace(self, durations=durations + _SEGMENT_CREDIT, tail=self.tail + per_step)

    def state(self) -> Arrays:
        return {field.name: np.asarray(getattr(self, field.name)) for field in fields(self)}

    @classmethod
    def restored(cls, state: Arrays) -> "Decoder":
        values: list[Any] = [np.array(state[field.name])[()] for field in fields(cls)]
        return cls(*values)


def learn_decoder(
    truth: Sequence[NDArray[np.intp]],
    held_out: HeldOut,
    n_classes: int,
    copies: int = 1,
    folds: Sequence[int] = (),
) -> Decoder:
    """Learn order and durations from `truth` (a class a frame, -1 for none), and the rest from `held_out`.

    `held_out` pairs a recording's truth with the margins of a classifier that did not train on it.
    Margins on a classifier's own training data are too sure, and would drown the durations.
    If `truth` holds `copies` of each recording at other paces, they count once towards the order.
    If `truth` and `held_out` list the same recordings, `folds` may give the inner fold of each. The weight of
    the margins is then judged with the order and durations of the other folds, as on a new recording.
    """
    sequences = [
        [(int(frames[run.start]), run.length) for run in constant_spans(frames) if frames[run.start] >= 0]
        for frames in truth
    ]
    typical = float(np.median([length for sequence in sequences for _, length in sequence]))
    step, gain = max(1, round(typical / _STEPS_PER_SEGMENT)), calibrate(held_out)

    def learned(taught: Sequence[Sequence[tuple[int, int]]]) -> Decoder:
        labels, lengths = np.array([segment for sequence in taught for segment in sequence]).T
        order = _order([[label for label, _ in sequence] for sequence in taught], n_classes, copies)
        return Decoder(step, *order, *_durations(labels, lengths / step, n_classes), gain, evidence=1.0)

    decoder = learned(sequences)
    judges = [decoder] * len(held_out)
    if len(set(folds)) > 1:
        without = {
            held: learned([own for own, fold in zip(sequences, folds, strict=True) if fold != held])
            for held in set(folds)
        }
        judges = [without[fold] for fold in folds]
    log_shares = _log_shares(held_out, gain)

    def adjusted(plain: Decoder, evidence: float, weak: bool) -> Decoder:
        weighed = replace(plain, evidence=evidence)
        return weighed.for_weak_scores(log_shares) if weak else weighed

    def worth(choice: tuple[float, bool]) -> float:
        """The plain decoder is kept unless the other is clearly better."""
        evidence, weak = choice
        variants = {judge: adjusted(judge, evidence, weak) for judge in set(judges)}
        merit = _merit([variants[judge] for judge in judges], held_out)
        return merit - _LEAST_MERIT_GAINED if weak else merit

    evidences = [weight * step / typical for weight in _EVIDENCE_PER_SEGMENT]
    return adjusted(decoder, *max(product(evidences, (False, True)), key=worth))


def _log_shares(held_out: HeldOut, gain: float) -> NDArray[np.float64]:
    """The log of each class's mean posterior, but no lower than that of a hundredth of an even share.

    Otherwise a class that the head never answers would win by being rare.
    """
    from scipy.special import softmax

    shares = softmax(gain * np.concatenate([margins for _, margins in held_out]), axis=1).mean(
        axis=0, dtype=np.float64
    )
    return np.asarray(np.log(np.maximum(shares, 0.01 / len(shares))))


def calibrate(held_out: HeldOut) -> float:
    """The gain under which the softmax of the margins best predicts the truth."""
    from scipy.optimize import minimize_scalar
    from scipy.special import log_softmax

    truth = np.concatenate([frames for frames, _ in held_out])
    known = np.flatnonzero(truth >= 0)
    margins = np.concatenate([margins for _, margins in held_out])[known].astype(np.float64)

    def loss(gain: float) -> float:
        surprise = -log_softmax(gain * margins, axis=1)[np.arange(len(known)), truth[known]].mean()
        return float(surprise + _GAIN_RIDGE * gain**2)

    return float(minimize_scalar(loss, bounds=(0.1, 100), options={"xatol": 0.01}).x)


def _merit(decoders: Sequence[Decoder], held_out: HeldOut) -> float:
    """Frame accuracy, counted twice since the decoder must not buy fewer segments with it, plus F1@50."""
    right = hits = n_true = n_predicted = 0
    for decoder, (truth, margins) in zip(decoders, held_out, strict=True):
        path = np.where(truth < 0, -1, decoder.decode(margins))
        true, predicted = _as_runs(truth), _as_runs(path)
        right += int((path == truth).sum())
        hits += count_hits(true, predicted, [50])[0]
        n_true, n_predicted = n_true + len(true.code), n_predicted + len(predicted.code)
    return 200 * right / sum(len(truth) for truth, _ in held_out) + f1_score(hits, n_true, n_predicted)


def _as_runs(path: NDArray[np.intp]) -> RunLengths:
    start, stop = np.array(constant_spans(path)).T
    order = np.argsort(path[start], kind="stable")
    return RunLengths(start[order], stop[order], path[start][order], len(path)).without(-1)


def _order(
    sequences: Sequence[Sequence[int]], n_classes: int, copies: int
) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """Counted first classes and transitions, with one more count a row spread over all its classes."""
    counts = np.full((n_classes + 1, n_classes), 1 / n_classes)
    for sequence in sequences:
        for before, after in pairwise([n_classes, *sequence]):
            counts[before, after] += 1 / copies
    np.fill_diagonal(counts, 1e-300)
    log_shares = np.log(counts / counts.sum(axis=1, keepdims=True))
    return log_shares[-1], log_shares[:-1]


def _durations(
    labels: NDArray[np.intp], steps: NDArray[np.float64], n_classes: int
) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """Each class's log duration as a Student t with 4 degrees of freedom, whose tails forgive outliers."""
    logs = np.log(steps)
    grid = np.log(np.arange(1, int(np.clip(2 * steps.max(), 2, _MAX_STEPS)) + 1))
    table = np.empty((n_classes, len(grid)))
    for label in range(n_classes):
        own = logs[labels == label] if (labels == label).any() else logs
        scatter = own.var() * len(own) + _PRIOR_SEGMENTS * _PRIOR_LOG_DEVIATION**2
        variance = scatter / (len(own) + _PRIOR_SEGMENTS)
        table[label] = np.log(0.375 / np.sqrt(variance)) - grid
        table[label] -= 2.5 * np.log1p((grid - own.mean()) ** 2 / (4 * variance))
    return table, np.minimum(table[:, -1] - table[:, -2], 0)


@kernel()
def best_path(
    emissions: NDArray[np.float64],
    first: NDArray[np.float64],
    transitions: NDArray[np.float64],
    durations: NDArray[np.float64],
    tail: NDArray[np.float64],
) -> NDArray[np.intp]:
    """The best class for each step, in time steps x classes x (durations + classes)."""
    n_steps, n_classes = emissions.shape
    longest = durations.shape[1]
    # entry[c, t]: the best path up to a segment of c starting at t, less c's emissions before t.
    entry = np.empty((n_classes, n_steps + 1))
    came_from = np.zeros((n_steps + 1, n_classes), np.int32)
    began = np.zeros((n_steps + 1, n_classes), np.int32)
    emitted, ended = np.zeros(n_classes), np.zeros(n_classes)
    overlong, overlong_began = np.full(n_classes, -np.inf), np.zeros(n_classes, np.int32)
    for c in range(n_classes):
        entry[c, 0] = first[c]
    for t in range(1, n_steps + 1):
        for c in range(n_classes):
            overlong[c] += tail[c]
            if t >= longest and entry[c, t - longest] + durations[c, -1] > overlong[c]:
                overlong[c], overlong_began[c] = entry[c, t - longest] + durations[c, -1], t - longest
            best, start = overlong[c], overlong_began[c]
            for earlier in range(max(t - longest, 0), t):
                score = entry[c, earlier] + durations[c, t - earlier - 1]
                if score > best:
                    best, start = score, earlier
            emitted[c] += emissions[t - 1, c]
            ended[c], began[t, c] = best + emitted[c], start
        for c in range(n_classes):
            best = -np.inf
            for before in range(n_classes):
                if before != c and ended[before] + transitions[before, c] > best:
                    best, came_from[t, c] = ended[before] + transitions[before, c], before
            entry[c, t] = best - emitted[c]
    path = np.empty(n_steps, np.intp)
    t, c = n_steps, int(np.argmax(ended))
    while t > 0:
        path[began[t, c] : t] = c
        t, c = began[t, c], came_from[began[t, c], c]
    return path
