"""Draws docs/picture.png. From the project's root: python examples/picture.py"""

from matplotlib.figure import Figure

import oneprior as op

fit = op.regression("y ~ .", "examples/uscrime_log.csv")
figure = Figure((11, 4.6), layout="constrained")
for ax, kind in zip(figure.subplots(1, 2), ["models", "sensitivity"], strict=True):
    op.plot(fit, kind, ax).spines[["top", "right"]].set_visible(False)
figure.savefig("docs/picture.png", dpi=130)
