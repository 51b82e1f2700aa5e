from dataclasses import dataclass

import numpy as np

from bench import FrameMethod


@dataclass
class ColourHistograms(FrameMethod):
    """The share of each frame's pixels in each cell of the RGB cube."""

    bins: int = 4
    needs = (("colour",),)

    def extract(self, recording):
        for rgb in recording.colour():
            counts, _ = np.histogramdd(rgb.reshape(-1, 3), self.bins, [(0, 256)] * 3)
            yield {"colours": counts.reshape(1, -1) / counts.sum()}
