"""Saves seeded random arrays in a folder, each with the text that NumPy prints for it."""

import sys
from pathlib import Path

import numpy as np

random = np.random.default_rng(1)
np.seterr(all="ignore")
shapes = [(), (1,), (4,), (50,), (0, 3), (2, 30), (2, 2, 3), (2, 1, 2, 20), (1001,), (40, 40), (7, 5, 30), (300, 4)]
for i in range(600):
    shape = shapes[random.integers(len(shapes))]
    a = np.array(random.normal(random.choice([0, 5]), size=shape))
    if random.random() < 0.5:
        a = np.round(a, random.integers(4))
    a = np.array(a * 10.0 ** random.choice([0, 0, 0, 1, 2, 3, 6, 8, 17, 120, -3, -5]))
    dtype = random.choice(["float64", "float32", "float16", "int32", "bool"])
    if random.random() < 0.2 and a.size:
        a.flat[0] = random.choice([np.nan, np.inf, -np.inf, -0.0])
    a = a.astype(dtype)
    np.save(Path(sys.argv[1], f"{i}.npy"), a)
    Path(sys.argv[1], f"{i}.npy.txt").write_text(str(a))
