"""The video tracker with its real networks."""

from dataclasses import replace
from itertools import islice

import numpy as np
import pytest

import bench
from bench.core.errors import BenchError
from bench.io.pretrained import model_folder, quiet_loading
from bench.vision.regions import box_of, overlap
from bench.vision.video.pipeline import networks_for, track_video
from bench.vision.video.settings import VideoTracking
from bench.vision.video.views import resized

pytestmark = pytest.mark.learned

TAKE = "Put_on_Top_s1_01"


@pytest.fixture(scope="module")
def simulated():
    return bench.open_dataset("tabletop", {"seed": "11", "subjects": "2", "repeats": "1", "chains": "0"})


@pytest.fixture(scope="module")
def take(simulated):
    """Every fifth picture, their true masks, and the true ids of the hand, the object and its stand."""
    recording, [action] = simulated.recordings[TAKE], simulated.truth[TAKE]
    pictures, masks = zip(
        *islice(zip(recording.colour(), recording.masks(), strict=True), 0, None, 5), strict=True
    )
    return pictures, masks, [int(node) for node in (action.hand, action.primary, *action.secondary)]


def tracked(pictures, prompts=(), **settings):
    masks = track_video(lambda: iter(pictures), len(pictures), 3, VideoTracking(**settings), prompts)
    return masks, np.array(list(masks.every_frame(pictures)))


def test_a_whole_window_gives_what_transformers_gives(take):
    import torch
    from transformers import Sam2VideoConfig, Sam2VideoInferenceSession, Sam2VideoModel

    from bench.vision.video.networks import as_input

    side, (pictures, masks, (hand, *_)) = 256, take
    first, second = (resized(pictures[frame], (side, side)) for frame in (7, 9))
    box = np.multiply(box_of(masks[7] == hand), [side / 320, side / 240] * 2).tolist()

    folder = model_folder(VideoTracking().model)
    with quiet_loading():
        config = Sam2VideoConfig.from_pretrained(folder)
        config.image_size = config.prompt_encoder_config.image_size = side
        config.memory_attention_rope_feat_sizes = [side // 16] * 2
        config.vision_config.backbone_feature_sizes = [[side // stride] * 2 for stride in (4, 8, 16)]
        model = Sam2VideoModel.from_pretrained(folder, config=config).eval()
    session = Sam2VideoInferenceSession(video_height=side, video_width=side, dtype=torch.float32)
    corners = {"point_coords": torch.tensor(box).view(1, 1, 2, 2), "point_labels": torch.tensor([[[2, 3]]])}
    session.add_point_inputs(session.obj_id_to_idx(1), 0, corners)
    session.obj_with_new_inputs = [1]
    logits = [model(session, frame=as_input(picture, model)[0]).pred_masks for picture in (first, second)]
    expected = torch.nn.functional.interpolate(torch.cat(logits), side, mode="bilinear")[:, 0].numpy() > 0

    sam, whole = networks_for(VideoTracking()).sam, (0, 0, side, side)
    image = sam.encode(first, (side, side))
    prompted = sam.in_box(image, box)
    memory = sam.remember(image, prompted.mask, prompted.pointer, whole)
    followed = sam.follow(sam.encode(second, (side, side)), [memory], whole)
    assert overlap(expected[0], expected[1]) < 0.8
    assert overlap(prompted.mask, expected[0]) > 0.95
    assert overlap(followed.mask, expected[1]) > 0.95


def test_the_hand_and_the_objects_are_found_and_keep_their_ids(take):
    pictures, truth, nodes = take
    masks, labels = tracked(pictures)
    truth = np.array(truth)
    ids = [np.bincount(labels[(truth == node) & (labels > 0)]).argmax() for node in nodes]
    assert masks.hands == (ids[0],)
    assert len(set(ids)) == 3
    for node, found in zip(nodes, ids, strict=True):
        assert overlap(labels == found, truth == node) > 0.6
    assert np.mean(labels[truth == 0] > 0) < 0.01  # Neither the table nor shadows.


def test_prompts_alone_track_what_they_name_also_before_their_frame(take):
    pictures, truth, (hand, thing, _) = take
    prompts = [
        bench.Prompt(7, "left hand", box=box_of(truth[7] == hand)),
        bench.Prompt(7, "can", box=box_of(truth[7] == thing)),
    ]
    masks, labels = tracked(pictures[:10], prompts, discover=False)
    assert (masks.hands, masks.names) == ((1,), {1: "left hand", 2: "can"})
    assert set(np.unique(labels)) == {0, 1, 2}
    assert overlap(labels[0] == 2, truth[0] == thing) > 0.6


def test_a_later_prompt_takes_an_object_from_another_name_and_leaves_the_past(take):
    pictures, truth, (_, *things) = take
    can, stand = (truth[0] == thing for thing in things)
    rows = (0, "a", can), (0, "b", stand), (1, "a", stand)
    prompts = [bench.Prompt(frame, name, box=box_of(mask)) for frame, name, mask in rows]
    masks, labels = tracked([pictures[0]] * 3, prompts, discover=False)
    assert masks.names == {1: "a", 2: "b"}
    assert min(overlap(labels[0] == 1, can), overlap(labels[0] == 2, stand)) > 0.6
    assert overlap(labels[2] == 1, stand) > 0.6
    assert not (labels[1:] == 2).any()


def test_prompts_that_show_no_object_of_their_own_are_refused(take):
    pictures, truth, (_, thing, _) = take
    with pytest.raises(BenchError, match="Only background is found at the prompt for 'cup'"):
        tracked(pictures[:1], [bench.Prompt(0, "cup", point=(20, 200))], discover=False)
    twins = [bench.Prompt(0, name, box=box_of(truth[0] == thing)) for name in "ab"]
    with pytest.raises(BenchError, match=r"'a' and 'b' in frame 0.* show the same object"):
        tracked(pictures[:1], twins, discover=False)


def test_one_blank_frame_has_nothing_in_it():
    masks, labels = tracked([np.zeros((36, 64, 3), np.uint8)])
    assert (masks.hands, labels.shape, labels.any()) == ((), (1, 36, 64), False)


def test_a_model_of_another_kind_is_refused():
    settings = VideoTracking()
    with pytest.raises(BenchError, match="SAM 2"):
        networks_for(replace(settings, model=settings.hand_model))


def test_models_from_maniac_name_real_placements(real_data):
    real_data("maniac")
    model = bench.fit("sec", "maniac")
    actions = bench.predict(model, real_data("placements") / "complex_boat.mp4")
    assert [action.label for action in actions] == ["Put_on_Top"] * 2
    assert actions[0].secondary == actions[1].secondary
