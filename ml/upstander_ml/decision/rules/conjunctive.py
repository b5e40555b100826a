"""Conjunctive rules, which multiply the sources' masses and differ in how they assign conflict.

Equation numbers refer to the fusion paper. Each rule accepts any number of sources.
"""

import itertools
import math
from statistics import fmean

from upstander_ml.decision.masses import MassFunction


def compute_agreement(*sources: MassFunction) -> MassFunction:
    """Compute p of equation 21, which is also the sum in equations 8, 16 and 22.

    The result is not normalised: its masses sum to 1 - k, where k is the conflict.
    """
    unknown = math.prod(source.unknown for source in sources)
    return MassFunction(
        math.prod(source.violent + source.unknown for source in sources) - unknown,
        math.prod(source.nonviolent + source.unknown for source in sources) - unknown,
        unknown,
    )


def compute_conflict(*sources: MassFunction) -> float:
    """Compute k of equations 9, 17 and 18."""
    return max(0.0, 1 - compute_agreement(*sources).total)


def compute_average_support(*sources: MassFunction) -> MassFunction:
    """Compute q of equation 20."""
    return sum(sources[1:], sources[0]) * (1 / len(sources))


def combine_dempster(*sources: MassFunction) -> MassFunction:
    """Apply equation 8. It is undefined under total conflict, where all mass goes to `unknown`."""
    agreement = compute_agreement(*sources)
    if agreement.total > 1e-300:
        return agreement * (1 / agreement.total)
    return MassFunction(0, 0, 1)


def combine_yager(*sources: MassFunction) -> MassFunction:
    """Apply equation 16: assign the conflict to `unknown`."""
    return compute_agreement(*sources) + MassFunction(0, 0, compute_conflict(*sources))


def combine_improved_yager(*sources: MassFunction) -> MassFunction:
    """Apply equation 21: distribute the credible part of the conflict by average support.

    The credibility is epsilon of equation 19. The remaining conflict is assigned to `unknown`.
    """
    pair_conflicts = list(itertools.starmap(compute_conflict, itertools.combinations(sources, 2)))
    credibility = math.exp(-fmean(pair_conflicts or [0]))
    credible_support = compute_average_support(*sources) * credibility
    conflict_fractions = credible_support + MassFunction(0, 0, 1 - credibility)
    return compute_agreement(*sources) + conflict_fractions * compute_conflict(*sources)


def combine_proposed(*sources: MassFunction) -> MassFunction:
    """Apply equation 22: distribute all of the conflict by average support."""
    support = compute_average_support(*sources)
    return compute_agreement(*sources) + support * compute_conflict(*sources)


def combine_energy(*sources: MassFunction) -> MassFunction:
    """Apply equations 23-30: distribute the conflict (27-28) between the hypotheses by energy.

    The energy of a hypothesis (24-25) is its own mass plus half of `unknown`, which contains both
    hypotheses. The normalised energy is the trust level y (29-30). If `unknown` is 0, the result
    equals that of equation 22.
    """
    support = compute_average_support(*sources)
    trust_level = MassFunction(
        support.violent + support.unknown / 2, support.nonviolent + support.unknown / 2, 0
    )
    return compute_agreement(*sources) + trust_level * compute_conflict(*sources)
