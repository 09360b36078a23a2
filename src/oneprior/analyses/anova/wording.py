"""An analysis of variance in words and tables."""

import math

import pandas as pd

from oneprior.analyses.anova.layout import Layout
from oneprior.errors import listing
from oneprior.estimate import exp_text
from oneprior.families.factorial.terms import Factor, Variable
from oneprior.summary import Table, probability_text

WIDE = 4  # degrees of freedom


def design_facts(layout: Layout) -> list[tuple[str, str]]:
    def described(variable: Variable) -> str:
        kind = f"{len(variable.levels)} levels" if isinstance(variable, Factor) else "covariate"
        if layout.subjects:
            kind += f", {'within' if variable.name in layout.within else 'between'} subjects"
        return f"{variable.name} ({kind})"

    subjects = f" from {layout.subjects[0].width:,} subjects" if layout.subjects else ""
    facts = [
        ("Data", f"{layout.n:,} rows{subjects}"),
        ("Fixed", ", ".join(map(described, layout.predictors))),
    ]
    if random := [term.name for term in layout.terms if term.groups]:
        facts.append(("Random", f"{' + '.join(random)}, in every model"))
    return facts


def sparse_effects(layout: Layout, terms: pd.DataFrame) -> list[str]:
    against = terms.index[terms["matched_log_bayes_factor"] < -math.log(10)]
    wide = [term.name for term in layout.fixed if term.width >= WIDE and term.name in against]
    note = (
        f"The evidence against {listing(wide)} is against effects that spread over many levels as "
        "the prior's scale says. It does not rule out one odd level: test that as a contrast, or "
        "try a smaller scale."
    )
    return [note] if wide else []


def search(models: str, error: float) -> str:
    size = f"of at most {100 * error:.2g}%" if error > 1e-6 else "below 0.0001%"
    return f"{models} that respect marginality; each evidence has a standard error {size}"


def terms_table(terms: pd.DataFrame) -> Table:
    rows = [
        [term, probability_text(prior), probability_text(posterior), *map(exp_text, logs)]
        for term, prior, posterior, *logs in terms.itertuples()
    ]
    caption = "Terms, with inclusion Bayes factors over all models and over matched ones"
    return Table(caption, ["term", "prior", "inclusion", "inclusion BF", "matched BF"], rows)


def effects_table(effects: pd.DataFrame, level: float) -> Table:
    rows = []
    for (term, name), mean, sd, lower, upper, _ in effects.itertuples():
        digits = min(12, 3 + int(math.log10(abs(mean) / sd))) if 0 < sd < abs(mean) else 3
        label = term if name in ("", term) else f"{term}[{name}]"
        ends = (f"{end:.{digits}g}" for end in (lower, upper))
        rows.append([label, f"{mean:.{digits}g}", f"{sd:.3g}", *ends])
    caption = f"Effects, averaged over the models, with {100 * level:g}% intervals"
    return Table(caption, ["effect", "mean", "sd", "lower", "upper"], rows)


def pairs_table(term: str, pairs: pd.DataFrame) -> Table:
    rows = [
        [
            " - ".join(pair.Index) + ("" if pair.reliable else " (not reliable)"),
            f"{pair.difference:.4g}",
            exp_text(pair.log_bayes_factor),
            probability_text(pair.posterior),
        ]
        for pair in pairs.itertuples()
    ]
    odds = pairs["prior_odds"].iloc[0]
    caption = f"Pairs of {term}, each with prior odds of {odds:.3g} for a difference"
    return Table(caption, ["pair", "difference", "Bayes factor", "probability"], rows)
