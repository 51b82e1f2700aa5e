"""The slower way to the camera's motion, made of OpenCV's parts: ORB keypoints and plain RANSAC."""

import cv2
import numpy as np

from bench.vision.trajectories.homography import INLIER_PX, LEAST_INLIERS, LEAST_MATCHES, Doubles
from bench.vision.trajectories.keypoints import MOST_KEYPOINTS, Keypoints
from bench.vision.trajectories.planes import Bytes, Floats


def find_keypoints(image: Bytes, mask: Bytes | None) -> Keypoints:
    """At full size alone, since consecutive frames hardly differ in scale."""
    found, descriptors = cv2.ORB.create(MOST_KEYPOINTS, nlevels=1).detectAndCompute(image, mask)
    if not found:
        return Keypoints(np.zeros((0, 2), np.float32), np.zeros((0, 4), np.uint64))
    return Keypoints(np.asarray(cv2.KeyPoint.convert(found), np.float32), descriptors.view(np.uint64))


def fit_homography(earlier: Floats, later: Floats) -> Doubles:
    """The identity if too few agree. OpenCV seeds RANSAC afresh, so equal points give equal results."""
    if len(earlier) > LEAST_MATCHES:
        homography, inliers = cv2.findHomography(earlier, later, cv2.RANSAC, INLIER_PX)
        if homography is not None and np.count_nonzero(inliers) > LEAST_INLIERS:
            return np.asarray(homography, np.float64)
    return np.eye(3)
