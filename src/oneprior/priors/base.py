"""What every prior has in common."""

from abc import ABC, abstractmethod
from typing import Any

import numpy as np


class Prior(ABC):
    """A law for a family's parameters. Its repr is the call that makes it."""

    @abstractmethod
    def describe(self) -> str:
        """The prior in words and symbols."""

    def __repr__(self) -> str:
        arguments = (f"{k}={text(v)}" for k, v in vars(self).items() if v is not None)
        return f"{type(self).__name__}({', '.join(arguments)})"


def text(value: Any) -> str:
    """A hyperparameter, to six digits."""
    if isinstance(value, np.ndarray):
        return text(value.tolist())
    if isinstance(value, list):
        return f"[{', '.join(map(text, value))}]"
    return f"{value:g}" if isinstance(value, float) else repr(value)
