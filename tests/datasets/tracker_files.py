"""One scene, written as each tool writes it. A scene is a list of frames, each with boxes by id."""

import numpy as np
from PIL import Image

from tests.io.samples import put

WIDTH, HEIGHT = 128, 64
NAMES = {1: "hand", 2: "cup", 3: "bowl"}


def scene(action, shift=0):
    """A hand comes into view, and pushes a cup or carries it to a bowl. It leaves before the end."""
    frames = []
    for frame in range(60):
        moved = int(np.clip(frame - 14, 0, 24)) * (2 if action == "put" else 1)
        hand = 4 + shift + min(frame, 14) + moved - 2 * max(frame - 42, 0)
        boxes = {2: (32 + shift + moved, 22, 44 + shift + moved, 36), 3: (92 + shift, 18, 112 + shift, 40)}
        frames.append({1: (hand, 20, hand + 14, 38)} | boxes if 2 <= frame < 54 else boxes)
    return frames


def rows(frames):
    return [(frame, track, *box) for frame, boxes in enumerate(frames) for track, box in boxes.items()]


def lines(path, header, line, frames):
    body = [line(f, t, x0, y0, x1 - x0, y1 - y0) for f, t, x0, y0, x1, y1 in rows(frames)]
    put(path, "\n".join(filter(None, [header, *body])) + "\n")


def corners(take, frames):
    header = "frame,track,name,x0,y0,x1,y1"
    lines(
        take / "boxes.csv",
        header,
        lambda f, t, x, y, w, h: f"{f},{t},{NAMES[t]},{x},{y},{x + w},{y + h}",
        frames,
    )


def sizes(take, frames):
    header = "frame,id,label,x,y,w,h"
    lines(take / "boxes.csv", header, lambda f, t, x, y, w, h: f"{f},{t},{NAMES[t]},{x},{y},{w},{h}", frames)


def centres(take, frames):
    def line(f, t, x, y, w, h):
        return f"{f},{t},{t - 1},{NAMES[t]},{x + w / 2},{y + h / 2},{w},{h}"

    lines(take / "tracks.csv", "frame_idx,track_id,class,name,x_center,y_center,width,height", line, frames)


def supervision(take, frames):
    def line(f, t, x, y, w, h):
        return f"{x},{y},{x + w},{y + h},{t},0.9,{t},{NAMES[t]},{f}\n1,1,9,9,0,0.2,,cup,{f}"

    header = "x_min,y_min,x_max,y_max,class_id,confidence,tracker_id,class_name,frame_index"
    lines(take / "boxes.csv", header, line, frames)


def mot_truth(take, frames):
    """With a box that is flagged as ignored, and a cup that is occluded."""

    def line(f, t, x, y, w, h):
        ignored = f"\n{f + 1},9,0,0,100,60,0,3,1" if t == 3 else ""
        return f"{f + 1},{t},{x},{y},{w},{h},1,{t},{float(t != 2)}{ignored}"

    lines(take / "gt/gt.txt", "", line, frames)
    put(take / "gt/labels.txt", "\n".join(NAMES.values()))
    put(take / "det/det.txt", "1,-1,1,1,5,5,0.9,-1,-1,-1\n")
    put(take / "seqinfo.ini", f"[Sequence]\nname=a\nimDir=img1\nframeRate=30\nseqLength={len(frames)}\n")


def mot_results(take, frames):
    path = take.with_suffix(".txt")
    lines(path, "", lambda f, t, x, y, w, h: f"{f + 1},{t},{x:.2f},{y:.2f},{w},{h},0.87,-1,-1,-1", frames)


def cvat_text(tracks, start=0, stop=9, step=1):
    return (
        f'<?xml version="1.0" encoding="utf-8"?>\n<annotations><version>1.1</version><meta><job>'
        f"<start_frame>{start}</start_frame><stop_frame>{stop}</stop_frame>"
        f"<frame_filter>{f'step={step}' if step > 1 else ''}</frame_filter></job><original_size>"
        f"<width>{WIDTH}</width><height>{HEIGHT}</height></original_size></meta>\n{tracks}</annotations>"
    )


def cvat_box(frame, box, outside=0, keyframe=1, more=""):
    place = " ".join(
        f'{name}="{value}"' for name, value in zip(("xtl", "ytl", "xbr", "ybr"), box, strict=True)
    )
    return f'<box frame="{frame}" keyframe="{keyframe}" outside="{outside}" occluded="1" {place} {more}/>\n'


def cvat(take, frames, keys=range(60)):
    tracks = ""
    for track, name in NAMES.items():
        own = {frame: boxes[track] for frame, boxes in enumerate(frames) if track in boxes}
        shapes = "".join(cvat_box(frame, box) for frame, box in own.items() if frame in keys)
        shapes += cvat_box(max(own) + 1, own[max(own)], outside=1) if max(own) < len(frames) - 1 else ""
        tracks += f'<track id="{track}" label="{name}">\n{shapes}</track>\n'
    put(take / "annotations.xml", cvat_text(tracks, stop=len(frames) - 1))


def cvat_key_frames(take, frames):
    cvat(take, frames, keys=(0, 2, 14, 38, 42, 53))


def yolo(take, frames, name="clip_{1}.txt"):
    for frame, boxes in enumerate(frames):
        text = ""
        for track, (x0, y0, x1, y1) in boxes.items():
            shares = np.divide([(x0 + x1) / 2, (y0 + y1) / 2, x1 - x0, y1 - y0], [WIDTH, HEIGHT] * 2)
            text += f"{track - 1} {' '.join(map(str, shares))} 0.91 {track}\n"
        put(take / "labels" / name.format(frame, frame + 1), text + "1 0.5 0.5 0.1 0.1 1\n")
    put(take / "classes.txt", "\n".join(NAMES.values()))
    put(take / "dataset.toml", f"box_scale = [{WIDTH}, {HEIGHT}]")


def label_map(boxes):
    labels = np.zeros((HEIGHT, WIDTH), np.uint8)
    for track, (x0, y0, x1, y1) in boxes.items():
        labels[y0:y1, x0:x1] = track
    return labels


def save(path, pixels, palette=False):
    path.parent.mkdir(parents=True, exist_ok=True)
    picture = Image.fromarray(pixels)
    if palette:
        picture.putpalette([0, 0, 0, 128, 0, 0, 0, 128, 0, 128, 128, 0])
    picture.save(path)


def pictures(folder, n_frames, name="{0:05d}.jpg"):
    for frame in range(n_frames):
        save(folder / name.format(frame, frame + 1), np.full((HEIGHT, WIDTH, 3), frame, np.uint8))


def label_maps(take, frames):
    for frame, boxes in enumerate(frames):
        save(take / f"masks/{frame}.png", label_map(boxes))


def davis(take, frames, resolution="480p"):
    for frame, boxes in enumerate(frames):
        labels = label_map(boxes)
        save(take.parent / "Annotations" / resolution / take.name / f"{frame:05d}.png", labels, palette=True)
        save(take.parent / "JPEGImages" / resolution / take.name / f"{frame:05d}.jpg", 60 * labels)


def davis_plain(take, frames):
    davis(take, frames, resolution="")


def object_masks(take, frames, name="{track:03d}/{frame:05d}.png", value=1):
    for frame, track, *box in rows(frames):
        path = take / name.format(track=track, frame=frame, name=NAMES[track], number=frame + 1)
        save(path, value * (label_map({1: box}) > 0).astype(np.uint8), palette=value == 1)


def named_masks(take, frames):
    object_masks(take, frames, "masks/{track}_{name}/frame_{number}.png", 255)


def flat_masks(take, frames):
    object_masks(take, frames, "masks/frame_{frame:04d}_obj_{track}.png", 255)
