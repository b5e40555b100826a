"""The rule of the fusion paper's section 3.3.2 (equations 10-15).

Exponential masses are never 0, so no source can veto a hypothesis. Each source is then weighted by
its correlation with the other sources.
"""

import math

from upstander_ml.decision.masses import MassFunction, discount_probability
from upstander_ml.decision.rules.conjunctive import combine_dempster


def combine_exponential(*sources: MassFunction, r: float) -> MassFunction:
    """Reweight the sources, renormalise them, and apply Dempster's rule (equation 8).

    The result has no `unknown` mass, because section 3.3.2 defines none.
    """
    exponential_masses = [_compute_exponential_masses(source, r) for source in sources]
    if len(exponential_masses) == 1:
        return exponential_masses[0]
    violent_support = _reweight_support([masses.violent for masses in exponential_masses])
    nonviolent_support = _reweight_support([masses.nonviolent for masses in exponential_masses])
    renormalized_masses = (
        discount_probability(violent / (violent + nonviolent), reliability=1)
        for violent, nonviolent in zip(violent_support, nonviolent_support, strict=True)
    )
    return combine_dempster(*renormalized_masses)


def _compute_exponential_masses(source: MassFunction, r: float) -> MassFunction:
    """Apply equations 10 and 11."""
    violent, nonviolent = math.exp(r * source.violent), math.exp(r * source.nonviolent)
    return MassFunction(violent / (violent + nonviolent), nonviolent / (violent + nonviolent), 0)


def _reweight_support(levels: list[float]) -> list[float]:
    """Apply equations 13-15 to `levels`, which holds each source's support for one hypothesis."""
    return [
        level * sum(_compute_correlation(level, other) for j, other in enumerate(levels) if j != i)
        for i, level in enumerate(levels)
    ]


def _compute_correlation(first_level: float, second_level: float) -> float:
    """Apply equation 12."""
    return 2 * first_level * second_level / (first_level**2 + second_level**2)
