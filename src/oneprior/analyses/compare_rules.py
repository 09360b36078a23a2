"""One submodel's prior and Bayes factor under each rule."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from oneprior.call import recorded
from oneprior.comparison import Listed, log_priors
from oneprior.effort import Seed, generator
from oneprior.errors import OnePriorError, unknown
from oneprior.estimate import Estimate
from oneprior.model import Model
from oneprior.rules import Condition, Project, Rule, as_rule
from oneprior.submodels import Submodel
from oneprior.summary import Summary, Table

if TYPE_CHECKING:
    import pandas as pd

FULL = "full"


class RuleComparison(Listed):
    """The models are "full", and the submodel once under each rule, by the rule's name.

    The rules are alternatives for the reader, not hypotheses, so each row weighs the full model
    against that rule's submodel alone. `refused` says why any other rule has no answer.
    """

    def __init__(
        self, models: dict[str, Model], evidence: dict[str, Estimate], refused: dict[str, str]
    ) -> None:
        self._models, self._evidence, self.refused = models, evidence, refused
        self.rules = [name for name in models if name != FULL]
        self._log_priors = log_priors([FULL, self.rules[0]], None)  # the two that are ranked

    def model(self, name: str, /) -> Model:
        if isinstance(name, str) and name in self.refused:
            raise OnePriorError(self.refused[name])
        if not isinstance(name, str) or name not in self._models:
            raise unknown("rule", name, self._models)
        return self._models[name]

    def evidence(self, name: str, /) -> Estimate:
        self.model(name)
        return self._evidence[name]

    def bayes_factor(self, numerator: Any = None, denominator: Any = None) -> Estimate:
        """Given just a rule's name, the full model's against the submodel under that rule."""
        if denominator is None and numerator != FULL:
            numerator, denominator = None, numerator
        return super().bayes_factor(numerator, denominator)

    @property
    def table(self) -> "pd.DataFrame":
        """By rule: the derived prior, and the full model's Bayes factor against the submodel."""
        import pandas as pd

        table = pd.DataFrame(self._rows()).set_index("rule")
        return table.assign(prior=pd.Series({k: self._models[k].prior for k in self.rules}))

    def to_dict(self) -> dict[str, Any]:
        full = {"prior": repr(self._models[FULL].prior), "log_evidence": self._evidence[FULL].log}
        return {"full": full, "rules": self._rows(), "refused": self.refused}

    def summary(self) -> Summary:
        full, priors = self._models[FULL], {k: repr(self._models[k].prior) for k in self.rules}
        facts = [("Full model", f"{full.family!r} with the prior {full.prior!r}")]
        facts += [("Submodel", repr(self._models[self.rules[0]].origin[1]))]  # type: ignore[index]
        facts += [("Refused", f"{name}: {reason}") for name, reason in self.refused.items()]
        factors = [[name, repr(self.bayes_factor(name))] for name in self.rules]
        width = max(map(len, self.rules))
        tables = [
            Table("The full model against the submodel", ["rule", "Bayes factor"], factors),
            Table("Derived priors", ["rule"], [[f"{k:{width}}  {v}"] for k, v in priors.items()]),
        ]
        return Summary(f"One submodel under {len(self.rules)} rules", facts, tables)

    def _rows(self) -> list[dict[str, Any]]:
        return [
            {
                "rule": name,
                "prior": repr(self._models[name].prior),
                "bayes_factor": float(factor := self.bayes_factor(name)),
                "log_bayes_factor": factor.log,
                "error": factor.error,
                "reliable": factor.reliable,
            }
            for name in self.rules
        ]


@recorded
def compare_rules(
    model: Model,
    submodel: Submodel | str,
    data: Any = None,
    *,
    rules: Iterable[Rule | str] | Mapping[str, Rule | str] | None = None,
    tolerance: float | None = None,
    rng: Seed = None,
) -> RuleComparison:
    """Derive a submodel's prior under every rule that applies, and give each Bayes factor.

    `rules` replaces those that the family knows by name: a list, or a dict that labels them.

    >>> import oneprior as op
    >>> table = op.Model(op.families.Table(), op.priors.Dirichlet([[1, 1], [1, 1]]))
    >>> result = compare_rules(table, op.Independent(0, 1), [[9, 2], [3, 8]], rng=0)
    >>> result.bayes_factor("jeffreys"), result.model("jeffreys").prior
    (10.58, Dirichlet(1.5, 1.5) x Dirichlet(1.5, 1.5))
    """
    if not isinstance(model, Model):
        raise OnePriorError(f"compare_rules takes an op.Model first, not {model!r}.")
    model = model if data is None else replace(model, data=data)
    options: dict[str, Any] = {"tolerance": tolerance, "rng": generator(rng)}
    models, evidence, refused = {FULL: model}, {FULL: model.evidence(**options)}, {}
    for name, rule in labelled(model.family.rules(submodel) if rules is None else rules).items():
        try:
            small = model.restrict(submodel, rule)
            found = small.evidence(**options)
            evidence[FULL] / found  # which is refused if their baselines differ
        except OnePriorError as error:
            refused[name] = str(error)
        else:
            models[name], evidence[name] = small, found
    if len(models) == 1:
        raise OnePriorError(next(iter(refused.values()), "Give at least one rule."))
    return RuleComparison(models, evidence, refused)


def labelled(rules: Any) -> dict[str, Rule]:
    if isinstance(rules, Mapping):
        if FULL in rules:
            raise OnePriorError(f"The label {FULL!r} is the full model's: give the rule another.")
        return {str(name): as_rule(rule) for name, rule in rules.items()}
    found: dict[str, Rule] = {}
    for rule in map(as_rule, [rules] if isinstance(rules, str | Rule) else rules):
        name = rule.name
        if isinstance(rule, Condition | Project):
            name = str(rule).replace("ordinary conditioning", name).replace("projection", name)
        found[name if name not in found else f"{name} ({len(found) + 1})"] = rule
    return found
