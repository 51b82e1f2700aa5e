"""The nine actions, as movements of a hand and of what it holds."""

import math
from collections.abc import Callable

import numpy as np

from bench.datasets.tabletop.simulation.motion import OPENING, YAW, Z, ease, follow, glide, progress_over
from bench.datasets.tabletop.simulation.person import FINGERTIPS_AHEAD_M
from bench.datasets.tabletop.simulation.props import SLICE_M
from bench.datasets.tabletop.simulation.script import NOVEL, Step
from bench.datasets.tabletop.simulation.solids import BOX, KIND, SIZE, Floats, Point, turned
from bench.datasets.tabletop.simulation.stage import Pour, Slice, Stage

_SLIDE_M = 0.022
"""How far the blade shoves a slice away."""


def perform(stage: Stage) -> None:
    """Write every step of the script into the stage's tracks."""
    for step in stage.script.steps:
        _ACTIONS[step.labels[0]](stage, step)
    stage.withdraw(0)
    stage.withdraw(1)


def _frames(step: Step, *shares: float) -> list[int]:
    """The frames at these shares of a step."""
    return [step.start + round(share * (step.stop - 1 - step.start)) for share in shares]


def _aimed(stage: Stage, tool: int, point: Point | Floats, target: Floats, angles: Point) -> Floats:
    """The row of a tool's track that puts a point of its form on `target`."""
    form = stage.forms[tool]
    return np.array([*target - turned(angles) @ np.subtract(point, form.grip), *angles, form.grip_half_m])


def _lay_back(stage: Stage, step: Step, start: int, hanging_m: float) -> None:
    place = stage.places[step.held] + stage.rng.uniform(-1, 1, 3) * (0.008, 0.008, 0.08)
    stage.carry(step.held, start, _frames(step, 0.96)[0], stage.settle(step.held, place), hanging_m)


def _push(stage: Stage, step: Step) -> None:
    """Push with the fingertips, or, where the wrist would not bend that far, slide it in a grip."""
    form, place, track = stage.forms[step.held], stage.places[step.held], stage.tracks[step.held]
    goal, heading = stage.layout.free_run(step.held, form, place, stage.zone(step.held))
    start, stop = _frames(step, stage.rng.uniform(0.03, 0.12), stage.rng.uniform(0.88, 0.97))
    glide(track, start, stop, stage.settle(step.held, goal))
    if abs(heading - stage.facing) > 0.9:
        stage.hold(step)
        return
    solid, to_side_m = form.parts[0].solid, form.footprint[0][2]
    if solid[KIND] == BOX:
        slant = np.abs([math.cos(heading - place[2]), math.sin(heading - place[2])])
        to_side_m = 1 / np.max(slant / solid[SIZE][:2])
    rows = track[step.start : step.stop].copy()
    rows[:, :2] -= (to_side_m + FINGERTIPS_AHEAD_M - 0.002) * np.array([math.cos(heading), math.sin(heading)])
    rows[:, Z], rows[:, YAW], rows[:, OPENING] = form.height_m / 2, heading, 0
    stage.use_hand(step.hand, step.start, rows, open_m=0)


def _move(stage: Stage, step: Step, place: Floats, floor_m: float) -> None:
    start, stop = _frames(step, stage.rng.uniform(0.06, 0.2), stage.rng.uniform(0.8, 0.94))
    stage.carry(step.held, start, stop, stage.settle(step.held, place, floor_m))
    stage.hold(step)


def _put(stage: Stage, step: Step) -> None:
    _move(stage, step, *stage.onto(step.others[0], covering="Hiding" in step.labels))


def _take(stage: Stage, step: Step) -> None:
    form, near = stage.forms[step.held], stage.places[step.held]
    _move(stage, step, stage.layout.free_place(step.held, form, stage.zone(step.held), near), 0.0)


def _stir(stage: Stage, step: Step) -> None:
    spoon, pot, rng = step.held, step.others[0], stage.rng
    track, form = stage.tracks[spoon], stage.forms[pot]
    lifted, above, dipped, stirred, raised = _frames(step, 0.04, 0.25, 0.31, 0.7, 0.76)
    angles = (stage.facing + rng.uniform(-0.3, 0.3), rng.uniform(1.05, 1.25), 0.0)
    inside = _aimed(stage, spoon, stage.forms[spoon].tip, stage.point_on(pot, form.tip), angles)
    outside = inside.copy()
    outside[Z] += 0.06
    stage.carry(spoon, lifted, above, outside, hanging_m=0.13)
    glide(track, above, dipped, inside)
    progress = progress_over(dipped, stirred)
    angle = rng.uniform(0, math.tau) + stage.person.side * math.tau * stage.person.rhythm * progress
    radius = (form.grip_half_m - rng.uniform(0.026, 0.04)) * (
        ease(progress, 0, 0.12) - ease(progress, 0.88, 1)
    )
    rows = np.tile(inside, (len(progress), 1))
    rows[:, :2] += radius[:, None] * np.column_stack([np.cos(angle), np.sin(angle)])
    follow(track, dipped, rows)
    glide(track, stirred, raised, outside)
    _lay_back(stage, step, raised, hanging_m=0.13)
    stage.hold(step, pitch_share=0.1)


def _cut(stage: Stage, step: Step) -> None:
    """Saw through the food once, or chop through it with one straight blow for each slice."""
    blade, food = step.held, step.others[0]
    track, form = stage.tracks[blade], stage.forms[food]
    sawing = step.labels[0] == "Cutting"
    bounds = _frames(step, *np.linspace(0.26, 0.74, step.slices + 1))
    angles = (stage.places[food][2], 0.0, -math.pi / 2)
    for stroke in range(step.slices):
        index = sum(piece.food == food for piece in stage.slices)
        seam = (0.0, form.slices[index].solid[5] - stage.person.side * SLICE_M / 2, 0.001)
        down = _aimed(stage, blade, stage.forms[blade].tip, stage.point_on(food, seam), angles)
        up = down.copy()
        up[Z] += form.height_m + (0.015 if sawing else stage.rng.uniform(0.03, 0.05))
        start, stop = bounds[stroke : stroke + 2]
        if stroke == 0:
            stage.carry(blade, _frames(step, 0.04)[0], start, up, hanging_m=0.04)
        through = start + round((0.85 if sawing else 0.45) * (stop - start))
        glide(track, start, through, down)
        if sawing:
            progress = progress_over(start, through)
            swing = 0.03 * np.sin(math.tau * round(stage.person.rhythm) * progress)
            track[start + 1 : through + 1, :2] += swing[:, None] * turned(angles)[:2, 0]
        glide(track, through, stop, up)
        _sever(stage, food, index, through, stop)
    _lay_back(stage, step, bounds[-1], hanging_m=0.04)
    stage.hold(step)
    if step.steadied:
        _steady(stage, step)


def _sever(stage: Stage, food: int, index: int, start: int, stop: int) -> None:
    """Free a slice, which slides off and nudges the earlier ones on."""
    slide = ease(np.arange(stage.script.n_frames, dtype=np.float64), start, (start + stop) / 2 + 1)
    for piece in stage.slices:
        if piece.food == food:
            piece.slid_m[:] += 0.005 * slide
    stage.slices.append(Slice(food, index, start, _SLIDE_M * slide))


def _steady(stage: Stage, step: Step) -> None:
    """The other hand holds the far end of the food, from about when the blade is picked up."""
    start, stop = _frames(step, stage.rng.uniform(0.0, 0.12), stage.rng.uniform(0.82, 1.0))
    row = stage.tracks[step.others[0]][start].copy()
    row[YAW] += 0.6 * stage.person.side
    stage.use_hand(1, start, np.tile(row, (stop - start, 1)))


def _pour(stage: Stage, step: Step) -> None:
    mug, pot, side = step.held, step.others[0], stage.side(step.hand)
    track, form, rim = stage.tracks[mug], stage.forms[mug], stage.forms[pot].height_m
    lifted, above, tilted, emptied, righted = _frames(step, 0.04, 0.28, 0.4, 0.64, 0.74)
    lip = np.add(form.tip, (0, -side * form.footprint[0][2], 0))
    target = stage.point_on(pot, (0, 0, rim + 0.075))
    upright = _aimed(stage, mug, lip, target + np.array([0, 0, 0.04]), (stage.facing, 0.0, 0.0))
    stage.carry(mug, lifted, above, upright)
    glide(track, above, tilted, _aimed(stage, mug, lip, target, (stage.facing, 0.0, side * 1.2)))
    glide(track, tilted, emptied, _aimed(stage, mug, lip, target, (stage.facing, 0.0, side * 1.7)))
    glide(track, emptied, righted, upright)
    _lay_back(stage, step, righted, hanging_m=form.grip[2])
    stage.hold(step, roll_share=0.6)
    stage.pours.append(Pour(mug, pot, tilted, emptied))


_ACTIONS: dict[str, Callable[[Stage, Step], None]] = {
    "Pushing": _push,
    "Hiding": _put,
    "Put_on_Top": _put,
    "Take_Down": _take,
    "Uncover": _take,
    "Stirring": _stir,
    "Cutting": _cut,
    "Chopping": _cut,
    NOVEL: _pour,
}
