"""What every result can do: print itself, and turn into JSON."""

import json
import math
from abc import ABC, abstractmethod
from typing import Any

from oneprior.summary import Summary


class Result(ABC):
    """Anything that prints as its summary, in a terminal or a notebook, and converts to JSON."""

    @abstractmethod
    def summary(self) -> Summary:
        """What printing this result shows."""

    @abstractmethod
    def to_dict(self) -> dict[str, Any]:
        """The result as plain values."""

    def to_json(self) -> str:
        """`to_dict` as one JSON object."""
        return json_text(self.to_dict())

    def __repr__(self) -> str:
        return self.summary().text()

    def _repr_html_(self) -> str:
        return self.summary().html()


def json_text(value: Any) -> str:
    """Strict JSON, which has no infinity or NaN: those become null."""

    def strict(item: Any) -> Any:
        if isinstance(item, dict):
            return {key: strict(inner) for key, inner in item.items()}
        if isinstance(item, list | tuple):
            return [strict(inner) for inner in item]
        return None if isinstance(item, float) and not math.isfinite(item) else item

    return json.dumps(strict(value), indent=2, allow_nan=False)
