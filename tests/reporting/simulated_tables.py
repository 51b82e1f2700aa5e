"""Simulated tables of methods whose true scores are known, and the verdicts that the tests give them."""

from dataclasses import dataclass
from statistics import NormalDist

import numpy as np

from bench.reporting.comparison.significance import Design, Sample, holds_among, paired_tests


@dataclass(frozen=True)
class World:
    """How right and wrong answers come about. Each cause is the standard deviation of a normal effect.

    items      the fewest and the most test items of a subject
    n_folds    how many folds share the subjects: 0 gives each its own, and 1 is a single train/test split
    luck       a method's own luck on an item, beside the item's difficulty of 1, which all methods share
    taste      how a method suits a subject
    fit        how well one fold's training went for a method
    seed       how well one seed went for a method, in all folds
    unlike     whether methods run from near copies of each other to very erratic ones
    learner    if given, classifiers of this kind are really fitted, and the effects above are not used
    """

    accuracy: float = 0.7
    items: tuple[int, int] = (16, 16)
    n_folds: int = 0
    n_seeds: int = 1
    luck: float = 1.0
    taste: float = 0.3
    fit: float = 0.0
    seed: float = 0.0
    unlike: bool = False
    learner: str = ""


WORLDS = {
    "16 items a subject": World(),
    "1 to 3 items a subject": World(accuracy=0.5, items=(1, 3)),
    "2 to 60 items a subject": World(items=(2, 60)),
    "near the ceiling, often no variance": World(accuracy=0.98, items=(8, 8)),
    "methods suit subjects": World(accuracy=0.85, items=(40, 40), taste=1.5),
    "near copies beside erratic methods": World(items=(40, 40), taste=0.6, unlike=True),
    "4 folds, each with its luck in training": World(items=(40, 40), n_folds=4, fit=0.25),
    "one split": World(n_folds=1),
    "one split, 3 seeds that matter": World(n_folds=1, n_seeds=3, seed=0.15),
    "fitted centroids": World(items=(12, 12), learner="centroid"),
    "fitted centroids, 4 folds": World(items=(12, 12), n_folds=4, learner="centroid"),
    "fitted centroids, one split": World(items=(12, 12), n_folds=1, learner="centroid"),
    "fitted nearest neighbours": World(items=(6, 6), learner="neighbour"),
}


def drawn_answers(world, rng, accuracies, fold_of):
    """Whether each item is right, as (methods, seeds, subjects, items), at exactly these true accuracies."""
    shape = n_methods, n_seeds, n_subjects, n_items = (
        len(accuracies),
        world.n_seeds,
        len(fold_of),
        world.items[1],
    )
    own = world.luck * rng.normal(size=shape)
    own += world.taste * rng.normal(size=(n_methods, 1, n_subjects, 1))
    own += world.fit * rng.normal(size=(n_methods, n_seeds, n_subjects, 1))[:, :, fold_of]
    own += world.seed * rng.normal(size=(n_methods, n_seeds, 1, 1))
    shared = rng.normal(size=(n_subjects, n_items)) + 0.5 * rng.normal(size=(n_subjects, 1))
    scale = rng.choice([0.05, 0.3, 3], n_methods, p=[0.5, 0.25, 0.25]) if world.unlike else np.ones(n_methods)
    spread = np.sqrt(1.25 + scale**2 * (world.luck**2 + world.taste**2 + world.fit**2 + world.seed**2))
    limits = spread * [NormalDist().inv_cdf(accuracy) for accuracy in accuracies]
    return shared + scale[:, None, None, None] * own < limits[:, None, None, None]


def fitted_answers(world, rng, handicaps, fold_of):
    """As `drawn_answers`, from classifiers that each see four features of their own.

    A handicap weakens the features, so methods with the same handicap are equally good.
    """
    n_methods, n_tested, n_items = len(handicaps), len(fold_of), world.items[1]
    fold_of = np.concatenate([fold_of, np.full(n_tested if world.n_folds == 1 else 0, -1)])
    labels = np.arange(n_items) % 2
    styles = rng.normal(size=(n_methods, len(fold_of), 2, 4))[:, :, labels]
    strengths = 0.6 - 2 * np.reshape(handicaps, (-1, 1, 1, 1))
    features = strengths * labels[:, None] + 0.5 * styles + rng.normal(size=styles.shape)
    right = np.zeros((n_methods, 1, n_tested, n_items), bool)
    for fold in set(fold_of[:n_tested]):
        train, test = features[:, fold_of != fold], features[:, fold_of == fold]
        if world.learner == "centroid":
            known = np.stack([train[:, :, labels == label].mean(axis=(1, 2)) for label in (0, 1)], axis=1)
        else:
            known = train.reshape(n_methods, -1, 4)
        distances = np.square(known).sum(axis=2)[:, None, None] - 2 * test @ known.transpose(0, 2, 1)[:, None]
        right[:, 0, fold_of[:n_tested] == fold] = distances.argmin(axis=3) % 2 == labels
    return right


def column(world, rng, n_subjects, handicaps):
    """A sample for each method, whose true accuracy is lower by its handicap, and the design."""
    n_folds = min(world.n_folds or n_subjects, n_subjects)
    fold_of = np.arange(n_subjects) % n_folds
    if world.learner:
        right = fitted_answers(world, rng, handicaps, fold_of)
    else:
        right = drawn_answers(world, rng, world.accuracy - np.array(handicaps), fold_of)
    sizes = rng.integers(world.items[0], world.items[1] + 1, n_subjects)
    hits = 100 * (right & (np.arange(world.items[1]) < sizes[:, None])).sum(axis=3)
    in_fold = fold_of[:, None] == np.arange(n_folds)
    by_unit, by_fold = (hits / sizes).mean(axis=1), (hits @ in_fold) / (sizes @ in_fold)
    by_seed = by_fold.mean(axis=2)
    variances = by_seed.var(axis=1, ddof=1) / world.n_seeds if world.n_seeds > 1 else np.zeros(len(hits))
    parts = by_seed.mean(axis=1), by_unit, by_fold.mean(axis=1), variances
    samples = {
        method: Sample(score, dict(enumerate(units)), dict(enumerate(folds)), variance)
        for method, (score, units, folds, variance) in enumerate(
            zip(*(p.tolist() for p in parts), strict=True)
        )
    }
    return samples, Design(n_folds / (n_folds - 1) if n_folds > 1 else 1, 100 / sizes.mean())


def verdicts(world, rng, n_subjects, handicaps, n_columns=1, picked=True):
    """The (method, reference, verdict) that one table shows. Independent columns are the hardest case."""
    shown = []
    for _ in range(n_columns):
        samples, design = column(world, rng, n_subjects, handicaps)
        reference = max(samples, key=lambda method: samples[method].score) if picked else 0
        tests = paired_tests(samples, reference, design, picked=picked, higher_is_better=True)
        shown += [
            (method, reference, found.verdict)
            for method, found in tests.items()
            if found.verdict in ("better", "worse") and holds_among(found.adjusted_p, n_columns)
        ]
    return shown


def share_of_false_tables(world, rng, n_tables, n_subjects, handicaps, **table):
    """The percentage of tables that show any verdict which is not true."""

    def is_false(method, reference, verdict):
        behind = handicaps[method] - handicaps[reference]
        return behind <= 0 if verdict == "worse" else behind >= 0

    tables = (verdicts(world, rng, n_subjects, handicaps, **table) for _ in range(n_tables))
    return 100 * sum(any(is_false(*found) for found in shown) for shown in tables) / n_tables
