import numpy as np

from edge_eyes.runtime.levels import stretch_to_full_range


def test_every_level_is_stretched_to_the_nearest():
    limited, full = np.arange(256, dtype=np.uint8), np.empty(256, np.uint8)
    stretch_to_full_range(limited, full)
    assert np.array_equal(full, np.rint((np.arange(256) - 16) * 255 / 219).clip(0, 255))
