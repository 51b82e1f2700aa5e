"""How often the paired tests err on simulated tables, and how often they find a true difference.

uv run python -m tests.benchmarks.verdicts [few]

With `few`, it makes only the table for two and three subjects.
"""

import sys

import numpy as np
from scipy import stats

from tests.reporting.simulated_tables import WORLDS, World, column, share_of_false_tables, verdicts

SEED = 0
SUBJECTS = (4, 5, 10, 25)
FEW_SUBJECTS = (2, 3)
# The number of tables, each method's true handicap, and the options of the table.
TABLES = {
    "2 methods": (2000, [0] * 2, {}),
    "5 methods": (400, [0] * 5, {}),
    "19 methods": (300, [0] * 19, {}),
    "3 equal, 3 poor": (300, [0] * 3 + [0.3] * 3, {}),
    "5, --against": (300, [0] * 5, {"picked": False}),
    "3 methods, 4 columns": (250, [0] * 3, {"n_columns": 4}),
}
UNSEEN_LUCK = World(n_folds=1, seed=0.15)
"""One split and one seed, so that no test can see the luck of training."""


def plain_t_test(world, rng, n_subjects, n_tables=400):
    """The percentage of pairs of equal methods that an ordinary paired t-test tells apart."""
    pairs = [column(world, rng, n_subjects, [0, 0])[0].values() for _ in range(n_tables)]
    differences = np.diff([[list(sample.units.values()) for sample in pair] for pair in pairs], axis=1)[:, 0]
    limit = stats.t.ppf(0.975, n_subjects - 1) * stats.sem(differences, axis=1)
    return 100 * np.mean(abs(differences.mean(axis=1)) > limit)


def false_verdicts(rng):
    print(f"Percent of tables with any false verdict: the highest of {SUBJECTS} subjects")
    print("| World |", " | ".join(TABLES), "| plain t-test, 2 methods |")
    for name, world in {**WORLDS, "one split, one seed that matters": UNSEEN_LUCK}.items():
        shares = [
            max(share_of_false_tables(world, rng, n_tables, n, handicaps, **options) for n in SUBJECTS)
            for n_tables, handicaps, options in TABLES.values()
        ]
        shares.append(max(plain_t_test(world, rng, n) for n in SUBJECTS))
        print(f"| {name} |", " | ".join(f"{share:.1f}" for share in shares), "|", flush=True)


def few_subjects(rng):
    print("\nPercent of tables with any false verdict: the highest of all worlds, and that world")
    print("| Subjects |", " | ".join(TABLES), "|")
    for n in FEW_SUBJECTS:
        worst = [
            max(
                (share_of_false_tables(world, rng, n_tables, n, handicaps, **options), name)
                for name, world in WORLDS.items()
            )
            for n_tables, handicaps, options in TABLES.values()
        ]
        print(f"| {n} |", " | ".join(f"{share:.1f} ({name})" for share, name in worst), "|", flush=True)


def power(rng, n_tables=200):
    print("\nPercent of tables that call a method worse, if it is a gap behind one with 90%")
    print("| Methods | Gap |", " | ".join(f"{n} subjects" for n in SUBJECTS), "|")
    for n_methods, picked in ((2, True), (6, True), (19, True), (19, False)):
        for gap in (10, 20, 40, 60):
            handicaps = [0, gap / 100, *np.linspace(0.05, 0.75, n_methods - 2)]
            shares = []
            for n in SUBJECTS:
                tables = [
                    verdicts(World(accuracy=0.9), rng, n, handicaps, picked=picked) for _ in range(n_tables)
                ]
                found = [
                    any((method, verdict) == (1, "worse") for method, _, verdict in own) for own in tables
                ]
                shares.append(f"{100 * np.mean(found):.0f}")
            print(
                f"| {n_methods}{'' if picked else ', --against'} | {gap} |",
                " | ".join(shares),
                "|",
                flush=True,
            )


if __name__ == "__main__":
    if sys.argv[1:] != ["few"]:
        generator = np.random.default_rng(SEED)
        false_verdicts(generator)
        power(generator)
    few_subjects(np.random.default_rng(SEED))
