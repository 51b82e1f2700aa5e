"""Who does what to which prop, and when. A script knows no geometry, so it is written in no time."""

import zlib
from dataclasses import dataclass, field, replace
from typing import Literal

import numpy as np

TRAINED = ("Pushing", "Hiding", "Put_on_Top", "Stirring", "Cutting", "Chopping", "Take_Down", "Uncover")
NOVEL = "Pouring"
FPS = 15.0
REACH_FRAMES = 15
"""How long a hand takes to come into view and take hold, or to let go and leave."""

Role = Literal["item", "stand", "cover", "small", "pot", "spoon", "knife", "cleaver", "food", "mug"]
Labels = tuple[str, ...]

# The piles that each deed needs, each from the top down. The first prop is the one that is held.
_NEEDS: dict[Labels, tuple[tuple[Role, ...], ...]] = {
    ("Pushing",): (("item",),),
    ("Hiding",): (("cover",), ("small",)),
    ("Put_on_Top",): (("item",), ("stand",)),
    ("Stirring",): (("spoon",), ("pot",)),
    ("Cutting",): (("knife",), ("food",)),
    ("Chopping",): (("cleaver",), ("food",)),
    ("Take_Down",): (("item", "stand"),),
    ("Uncover",): (("cover", "small"),),
    ("Take_Down", "Uncover"): (("cover", "small", "stand"),),
    ("Put_on_Top", "Hiding"): (("cover",), ("small", "stand")),
    (NOVEL,): (("mug",), ("pot",)),
}
_WITH_TOOLS = ("Stirring", "Cutting", "Chopping", NOVEL)
_CLUTTER: tuple[Role, ...] = (
    "item",
    "item",
    "stand",
    "cover",
    "small",
    "pot",
    "spoon",
    "knife",
    "cleaver",
    "food",
)
MAX_SLICES = 4
_STEADIED_SHARE = 0.8
_BLOW_SHARES = (0.6, 0.3, 0.1)
"""How often chopping takes one, two and three blows. ManiAc's subjects mostly press the cleaver down once."""


def generator(*keys: int | str) -> np.random.Generator:
    """An independent random generator for each list of keys."""
    return np.random.default_rng([zlib.crc32(key.encode()) if isinstance(key, str) else key for key in keys])


@dataclass(frozen=True)
class Prop:
    """A thing on the table. At first it is on, or over, the prop `base`. It lies on `hand`'s side."""

    id: int
    role: Role
    base: int | None = None
    hand: int = 0


@dataclass(frozen=True)
class Step:
    """One grasp, from taking hold at `start` to letting go at `stop`. Two labels are parallel actions.

    `hand` is 0 for the subject's better hand and 1 for the other. `others` are the props acted on,
    from the top down. `steadied` has the other hand hold the food, which is cut `slices` times.
    """

    labels: Labels
    start: int
    stop: int
    hand: int
    held: int
    others: tuple[int, ...]
    slices: int = 0
    steadied: bool = False


@dataclass(frozen=True)
class Script:
    """One recording. `hands` are the ids of the better hand and the other; `reach` is in frames."""

    n_frames: int
    hands: tuple[int, int]
    props: tuple[Prop, ...]
    steps: tuple[Step, ...]
    reach: int

    @property
    def two_handed(self) -> bool:
        return any(step.hand for step in self.steps)


@dataclass
class _Writer:
    """Adds steps, reusing the props on the table where they are as a step needs them."""

    rng: np.random.Generator
    tempo: float
    pace: float
    props: dict[int, Prop] = field(default_factory=dict)
    steps: list[Step] = field(default_factory=list)
    piles: list[list[int]] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.ids: list[int] = (1 + self.rng.permutation(20)).tolist()
        self.hands = (self.ids.pop(), self.ids.pop())
        self.reach = round(REACH_FRAMES * self.tempo)

    def frames(self, low: float, high: float) -> int:
        return round(self.rng.uniform(low, high) * self.tempo)

    def find(self, roles: tuple[Role, ...], hand: int) -> list[int] | None:
        """A pile of these roles, from the top down, that is not used up."""
        for pile in self.piles:
            top = self.props[pile[0]]
            spent = top.role == "mug" or self.slices_of(top.id) >= MAX_SLICES
            if tuple(self.props[i].role for i in pile) == roles and top.hand == hand and not spent:
                return pile
        return None

    def slices_of(self, food: int) -> int:
        return sum(step.slices for step in self.steps if food in step.others)

    def provide(self, roles: tuple[Role, ...], hand: int) -> list[int]:
        pile = [self.ids.pop() for _ in roles]
        for prop, role, base in zip(pile, roles, [*pile[1:], None], strict=True):
            self.props[prop] = Prop(prop, role, base, hand)
        self.piles.append(pile)
        return pile

    def props_after(self, labels: Labels, hand: int) -> int:
        """How many props this hand would have after one more step."""
        new = sum(len(roles) for roles in _NEEDS[labels] if self.find(roles, hand) is None)
        return new + sum(prop.hand == hand for prop in self.props.values())

    def add(self, labels: Labels, start: int, hand: int, may_steady: bool = True) -> Step:
        piles = [self.find(roles, hand) or self.provide(roles, hand) for roles in _NEEDS[labels]]
        held, *others = (prop for pile in piles for prop in pile)
        step = Step(
            labels, start, start + self.frames(60 * self.pace, 84 * self.pace), hand, held, tuple(others)
        )
        if labels[0] in ("Cutting", "Chopping"):
            strokes = 1 if labels[0] == "Cutting" else 1 + int(self.rng.choice(3, p=_BLOW_SHARES))
            step = replace(
                step,
                slices=min(strokes, MAX_SLICES - self.slices_of(others[0])),
                steadied=may_steady and self.rng.random() < _STEADIED_SHARE,
            )
        elif labels[0] in ("Hiding", "Put_on_Top"):
            self.piles.remove(piles[0])
            piles[1].insert(0, held)
        elif labels[0] in ("Take_Down", "Uncover"):
            self.piles.append([piles[0].pop(0)])
        self.steps.append(step)
        return step

    def choose(self, hand: int, max_props: int) -> Labels:
        """A deed for which there is room on the table, rather one that is not yet in the script."""
        done = [step.labels for step in self.steps]
        fitting = [
            labels
            for labels in _NEEDS
            if labels[0] not in (_WITH_TOOLS if hand else (NOVEL,))
            and self.props_after(labels, hand) <= max_props
        ] or [("Pushing",)]
        weights = np.array([0.2 ** done.count(labels) / len(labels) for labels in fitting])
        # Tools take room, so they fit less often; and only the better hand uses them.
        weights[[labels[0] in _WITH_TOOLS for labels in fitting]] *= 2.5
        return fitting[self.rng.choice(len(fitting), p=weights / weights.sum())]

    def finish(self, clutter: int) -> Script:
        for role in self.rng.choice(len(_CLUTTER), clutter):
            self.provide((_CLUTTER[role],), 0)
        n_frames = max(step.stop for step in self.steps) + self.reach + self.frames(2, 6)
        steps = tuple(sorted(self.steps, key=lambda step: step.start))
        return Script(n_frames, self.hands, tuple(self.props.values()), steps, self.reach)


def write_single(rng: np.random.Generator, labels: Labels, tempo: float, pace: float, clutter: int) -> Script:
    """One action among up to `clutter` other things. Its times are drawn alike for every class."""
    writer = _Writer(rng, tempo, pace)
    writer.add(labels, writer.reach + writer.frames(2, 6), 0)
    return writer.finish(int(rng.integers(min(1, clutter), clutter + 1)))


def write_chain(
    rng: np.random.Generator, tempo: float, pace: float, clutter: int, *, novel: bool, two_handed: bool
) -> Script:
    """3 to 12 grasps in one scene, with Pouring if `novel`. A second hand keeps to props of its own."""
    writer = _Writer(rng, tempo, pace)
    n_steps = 3 + int(10 * rng.random() ** 2)
    n_second = n_steps // 3 if two_handed else 0
    novel_at = rng.integers(min(n_steps - n_second, 3)) if novel else -1
    start = writer.reach + writer.frames(4, 20)
    for index in range(n_steps - n_second):
        labels = (NOVEL,) if index == novel_at else writer.choose(0, 5 if two_handed else 9)
        start = writer.add(labels, start, 0, may_steady=not two_handed).stop + writer.frames(22, 52)
    start = writer.steps[0].start + writer.frames(15, 45)
    for _ in range(n_second):
        start = writer.add(writer.choose(1, 3), start, 1).stop + writer.frames(40, 130)
    return writer.finish(int(np.clip(7 - len(writer.props), 0, clutter)))
