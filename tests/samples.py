"""Real and simulated data, and reference values."""

import json
from pathlib import Path

import numpy as np
import pandas as pd

TESTS = Path(__file__).parent
CRIME = TESTS.parent / "examples" / "uscrime_log.csv"


def dataset(name):
    path = CRIME if name == CRIME.name else TESTS / "datasets" / name
    return pd.read_csv(path)


def reference(name):
    return json.loads((TESTS / "reference" / f"{name}.json").read_text())["cases"]


def simulated(n, p, seed=0, slopes=(1.0, -0.5), correlation=0.3):
    """Columns x1 ... xp and y."""
    rng = np.random.default_rng(seed)
    x = np.sqrt(1 - correlation) * rng.normal(size=(n, p))
    x += np.sqrt(correlation) * rng.normal(size=(n, 1)) + rng.normal(size=p)
    frame = pd.DataFrame(x, columns=[f"x{j + 1}" for j in range(p)])
    return frame.assign(y=2 + x[:, : len(slopes)] @ slopes[:p] + rng.normal(size=n))
