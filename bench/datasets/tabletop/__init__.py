"""The simulated datasets `tabletop` and `tabletop-shifted`: their recordings, truth and protocols."""

import itertools
from collections.abc import Iterator, Mapping
from dataclasses import replace

from bench.core.segment import IDLE, UNKNOWN, Segment
from bench.datasets.card import Card
from bench.datasets.dataset import Dataset, LazyNames
from bench.datasets.settings import changes, updated
from bench.datasets.tabletop.simulation.options import Options
from bench.datasets.tabletop.simulation.person import Person
from bench.datasets.tabletop.simulation.script import (
    NOVEL,
    TRAINED,
    Script,
    generator,
    write_chain,
    write_single,
)
from bench.datasets.tabletop.simulation.take import Take
from bench.protocols.folds import grouped_folds
from bench.protocols.protocol import Protocol

_CHAIN = "Chain"
_MAX_FOLDS = 5
_MERGED = dict.fromkeys(("Cutting", "Chopping"), "Cutting/Chopping")


def load(card: Card, options: Mapping[str, str]) -> Dataset:
    """Write the scripts. Nothing is staged or rendered until a stream is read."""
    chosen = updated(Options(), options)
    takes = {take.id: take for take in cast_takes(chosen, card.settings["shifted"])}
    recordings = {name: take.recording() for name, take in takes.items()}
    truth = {name: _truth(take.script) for name, take in takes.items()}
    return Dataset(
        card.name,
        recordings,
        truth,
        _protocols({name: str(recording.subject) for name, recording in recordings.items()}, truth),
        simulated=True,
        object_names=LazyNames({name: take.node_names for name, take in takes.items()}),
        options=changes(chosen),
    )


def cast_takes(options: Options, shifted: bool) -> Iterator[Take]:
    """Each take has a seed of its own, so a larger dataset holds the smaller one unchanged.

    Of a subject's every four chains, the second and fourth hold Pouring, and the third takes two hands.
    """
    for subject in range(1, options.subjects + 1):
        style = options.tempo, Person(options.seed, shifted, subject).pace, options.clutter
        singles = itertools.product(TRAINED, range(1, options.repeats + 1))
        for label, number in [*singles, *((_CHAIN, n) for n in range(1, options.chains + 1))]:
            name = f"{label}_s{subject}_{number:02}"
            rng = generator(options.seed, shifted, name, "script")
            if label == _CHAIN:
                script = write_chain(rng, *style, novel=number % 2 == 0, two_handed=number % 4 == 3)
            else:
                script = write_single(rng, (label,), *style)
            yield Take(name, subject, shifted, script, options)


def _truth(script: Script) -> tuple[Segment, ...]:
    """Of two parallel actions, the covering or uncovering concerns the upper prop, the other the stand."""
    return tuple(
        Segment(
            step.start,
            step.stop,
            label,
            hand=str(script.hands[step.hand]),
            primary=str(step.held),
            secondary=tuple(map(str, step.others[::-1][index : index + 1])),
        )
        for step in script.steps
        for index, label in enumerate(step.labels)
    )


def _protocols(subjects: Mapping[str, str], truth: Mapping[str, tuple[Segment, ...]]) -> dict[str, Protocol]:
    chains = {name for name in subjects if name.startswith(_CHAIN)}
    novel = {name for name in chains if any(segment.label == NOVEL for segment in truth[name])}
    folds = grouped_folds(
        {name: subjects[name] for name in subjects if name not in chains}, _MAX_FOLDS, seed=0
    )
    about = "Simulated single actions, with folds by subject."
    protocols = {"single": Protocol("single", "classify", folds, about, merged=_MERGED)}
    if chains:
        chained = []
        for fold in folds:
            tested = {subjects[name] for name in fold.test}
            test = {name for name in chains if subjects[name] in tested}
            chained.append(
                replace(fold, train=(*fold.train, *sorted(chains - test - novel)), test=tuple(sorted(test)))
            )
        protocols["chained"] = Protocol(
            "chained",
            "segment",
            tuple(chained),
            "Simulated long sequences, with folds by subject. Pouring is never trained on.",
            relabel={NOVEL: UNKNOWN},
            merged=_MERGED,
            background=IDLE,
            overlapping=True,
        )
    return protocols
