"""A result as a paragraph for a paper."""

import math
from typing import Any

from oneprior import __version__
from oneprior.analyses.compare import Named
from oneprior.analyses.compare_rules import RuleComparison
from oneprior.analyses.design_analysis import DesignAnalysis
from oneprior.analyses.everyday.effect import EffectOutcome
from oneprior.analyses.select import Selection
from oneprior.analyses.sensitivity import Sensitivity
from oneprior.analyses.terms import TermComparison
from oneprior.comparison import Comparison
from oneprior.estimate import Estimate, exp_text
from oneprior.summary import Summary

GRADES = [(100, "extreme"), (30, "very strong"), (10, "strong"), (3, "moderate"), (0, "weak")]
LISTED = 10  # terms
# Which of a summary's facts a methods sentence repeats, and how it brings each in.
METHODS = {
    "Data": "The data were",
    "Statistics": "The data gave",
    "Hypotheses": "The hypotheses were these:",
    "Full model": "The full model was",
    "Submodel": "The submodel was",
    "Reference": "The reference was",
    "Prior": "The prior was",
    "Model prior": "The model prior was",
}


def paragraph(result: Any, summary: Summary, sensitivity: Sensitivity | None) -> str:
    facts = {} if isinstance(result, Named) else dict(summary.facts)  # there, labels are names
    if " on the full model: " in facts.get("Prior", ""):  # the words, without the code before them
        facts["Prior"] = f"stated for the full model: {facts['Prior'].partition(': ')[2]}"
    sentences = [f"We used oneprior {__version__} ({summary.title})."]
    sentences += [
        f"{lead} {facts[name].rstrip('.')}." for name, lead in METHODS.items() if name in facts
    ]
    if rule := getattr(result, "rule", None):
        sentences.append(f"The submodels' priors were derived from the full model's by {rule}.")
    elif isinstance(result, Named):
        sentences += _named_priors(result)
    match result:
        case TermComparison():
            sentences += _search(result)
        case Selection():
            sentences += _selection(result)
        case DesignAnalysis():
            sentences += [
                f"With n = {row.n} and {'no' if row.truth == 'null' else 'the stated'} effect, the "
                f"chance of compelling evidence was {row.compelling:.1%}, and of misleading "
                f"evidence {row.misleading:.1%}."
                for row in result.chances
            ]
        case RuleComparison():
            sentences += [
                f"Under the rule {name!r}, the full model had, against the submodel, the "
                f"{_factor(result.bayes_factor(name))}."
                for name in result.rules
            ]
        case Comparison() if "Bayes factors" in facts:
            sentences.append(f"Of the Bayes factors, {facts['Bayes factors']}.")
        case Comparison():
            sentences += _comparison(result)
    if not getattr(result, "reliable", True):
        sentences.append(
            "The computation did not pass its diagnostics: do not rely on these figures."
        )
    if sensitivity is not None and len(sensitivity.table) > 1:
        sentences.append(f"We varied {sensitivity.scope}. {sensitivity.verdict}")
    return " ".join(sentences)


def _named_priors(result: Named) -> list[str]:
    stated, sentences = [], []
    for name, model in result._models.items():
        parent = (
            model
            if model.origin is None or model is getattr(result, "full", None)
            else model.origin[0]
        )
        if (words := parent.prior.describe()) not in stated:
            stated.append(words)
            whose = f"of {name!r}" if parent is model else "on the full model"
            sentences.append(f"The prior {whose} was {words}.")
        if parent is not model:
            how = model.rule or "restricting it"
            sentences.append(f"That of {name!r} was derived by {how}.")
    return sentences


def _comparison(result: Any) -> list[str]:
    best, *rest = result._ranking()
    sentences = []
    for rival in rest[:3]:
        names, factor = (best.model, rival.model), result.bayes_factor(best.model, rival.model)
        if factor.log < 0:  # the model prior, and not the data, put it first
            names, factor = names[::-1], result.bayes_factor(rival.model, best.model)
        grade = next(word for least, word in GRADES if not least or factor.log > math.log(least))
        contest = f"{names[0]!r} over {names[1]!r}"
        sentences.append(f"The data gave {grade} evidence for {contest} ({_factor(factor)}).")
    if isinstance(result, EffectOutcome):
        law = result.posterior
        sentences.append(
            "Given an effect, the posterior median of {} was {:.3g} (95% interval {:.3g} to "
            "{:.3g}).".format(result.question.parameter, law.median(), *law.interval(0.95))
        )
    return sentences


def _search(result: TermComparison) -> list[str]:
    best = result._ranking(1)[0]
    chance = f"with a posterior probability of {math.exp(best.log_posterior):.3g}"
    if math.isnan(best.log_posterior):
        chance = "with a probability too small to estimate"
    if result.best != result._null():
        chance += f" ({_factor(result.bayes_factor(result.best))}, against the null model)"
    which = (
        f"was {best.model}" if len(result.best) <= 2 * LISTED else f"had {len(result.best)} terms"
    )
    sentences = [f"The most probable model {which}, {chance}."]
    terms = result.terms.query("0 < prior < 1").sort_values("posterior", ascending=False)
    likely = terms["posterior"][terms["posterior"] > 0.5]
    if not len(likely):
        return [*sentences, "No term under test had a posterior inclusion probability above 0.5."]
    listed = ", ".join(f"{term} ({_probability(p)})" for term, p in likely[:LISTED].items())
    more = f" and {len(likely) - LISTED} more" if len(likely) > LISTED else ""
    return [*sentences, f"The posterior inclusion probability was above 0.5 for {listed}{more}."]


def _selection(result: Selection) -> list[str]:
    row = result.table.loc[result.size]
    return [
        "We projected its posterior on submodels in a forward search, and cross-validated them.",
        f"The suggested submodel had {', '.join(result.terms) or 'the intercept alone'}; its "
        f"expected log predictive density differed from the reference's by {row['difference']:.1f} "
        f"(standard error {row['error']:.1f}).",
    ]


def _factor(factor: Estimate) -> str:
    error = f", numerical error {100 * factor.error:.2g}%" if factor.error >= 5e-5 else ""
    doubt = "" if factor.reliable else ", not reliable"
    return f"Bayes factor {exp_text(factor.log)}{error}{doubt}"


def _probability(value: float) -> str:
    return "> 0.99" if value > 0.99 else f"{value:.2f}"
