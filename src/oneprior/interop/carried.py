"""A family whose data are written into its model."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import jax
import numpy as np
from numpyro import distributions as dist

from oneprior.comparison import same_data
from oneprior.errors import OnePriorError
from oneprior.families.custom import Custom
from oneprior.model import Model
from oneprior.smooth.compiled import mentions, trace
from oneprior.smooth.measure import Measure
from oneprior.smooth.observations import Observation, Observe
from oneprior.smooth.program import Choose, Program, Values


class Carried(Custom):
    """`again` makes the same family with some of the model's arguments changed."""

    def __init__(self, name: str, observe: Observe, again: Callable[..., "Carried"] | None) -> None:
        super().__init__(observe)
        self._name, self._again = name, again
        self.data: Any = None

    def __repr__(self) -> str:
        return self._name

    def observe(self, values: Values, *data: Any) -> Sequence[Observation]:
        return self.function(values)

    def prepare(self, data: Any) -> tuple[Any, ...]:
        if not same_data(data, self.data):
            raise OnePriorError(f"{self!r} carries its own data. Convert it again to use others.")
        return ()

    def redesigned(self, design: Mapping[str, Any]) -> Custom:
        if design and self._again is None:
            raise OnePriorError(f"{self!r} predicts only at the covariates that it was made with.")
        return self._again(**design) if design and self._again else self

    def model(self, run: Callable[[Choose], Values]) -> Model:
        """The model with this prior, and the data that it observes."""
        program, observed, factors = Program(run), {}, []

        def look(values: Values) -> None:
            for name, law, value, _ in self.observe(values):
                if isinstance(law, dist.Unit):
                    factors.append(name)
                else:
                    observed[name] = (
                        None if isinstance(value, jax.core.Tracer) else np.asarray(value)
                    )

        trace(look, program.shapes)
        if not observed and not factors:
            raise OnePriorError(f"{self!r} observes nothing. Give it its data.")
        for name in factors if observed else ():
            if not mentions(
                lambda v, name=name: [o.law for o in self.observe(v) if o.name == name],
                program.shapes,
            )[1]:
                raise OnePriorError(
                    f"The factor or potential {name!r} involves no data, so it is an "
                    "unnormalised part of the prior. State a proper law, or restrict the model."
                )
        arrays = [value for value in observed.values() if value is not None]
        self.data = arrays[0] if len(arrays) == 1 else np.concatenate([[], *map(np.ravel, arrays)])
        return Model(self, Measure.of(program, self.observe), data=self.data)
