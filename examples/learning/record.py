"""Writes the two recordings. In the repository's root: python -m examples.learning.record"""

from pathlib import Path

import numpy as np

from arenite_host.graph.graph import Array
from examples.gestures.train import COUNTS_PER_G, NAMES, WINDOW, motion

EXAMPLES = 10


def window(name: str, rng: np.random.Generator) -> Array:
    if name != "flip":
        return motion(name, WINDOW, rng)
    # The hand turns over, and gravity swings half way round.
    x, y, z = motion("still", WINDOW, rng).T
    angle = np.pi * np.clip(np.linspace(-rng.uniform(0, 1), 1 + rng.uniform(0, 1), WINDOW), 0, 1)
    return np.stack([x, y * np.cos(angle) - z * np.sin(angle), y * np.sin(angle) + z * np.cos(angle)], axis=1)


def main(folder: Path) -> None:
    rng = np.random.default_rng(1)
    for name, turns in (("lessons.bin", EXAMPLES), ("trials.bin", 1)):
        windows = [window(gesture, rng) for gesture in [*NAMES, "flip"] for _ in range(turns)]
        counts = np.clip(np.rint(np.array(windows) * COUNTS_PER_G), -128, 127)
        (folder / name).write_bytes(counts.astype(np.int8).tobytes())


if __name__ == "__main__":
    main(Path(__file__).parent)
