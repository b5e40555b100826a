import itertools
import math
from dataclasses import astuple

import pytest
from hypothesis import given
from hypothesis import strategies as st

from upstander_ml.decision.masses import MassFunction, discount_probability
from upstander_ml.decision.rules import build_rule_table
from upstander_ml.decision.rules.conjunctive import compute_agreement, compute_conflict

RULES = build_rule_table(r=0.7)
mass_functions = st.builds(discount_probability, st.floats(0, 1), st.floats(0, 0.999))
source_lists = st.lists(mass_functions, min_size=1, max_size=5)
PROBABILITY_PAIRS = [(0.98, 0.10), (0.98, 0.01), (0.90, 0.80), (1, 0)]


def make_reliable_sources(*probabilities):
    return [discount_probability(probability, 1) for probability in probabilities]


def test_conflict_matches_equation_9():
    actual = [compute_conflict(*make_reliable_sources(*pair)) for pair in PROBABILITY_PAIRS]
    assert actual == pytest.approx([0.8840, 0.9704, 0.2600, 1], abs=1e-4)


@pytest.mark.parametrize(
    ("name", "violent", "unknown"),
    [
        # Under total conflict, Dempster's rule is undefined, and all mass goes to `unknown`.
        ("dempster", [0.8448, 0.3311, 0.9730, 0], [0, 0, 0, 1]),
        ("yager", [0.0980, 0.0098, 0.7200, 0], [0.8840, 0.9704, 0.2600, 1]),
        ("improved-yager", [0.2952, 0.1918, 0.8904, 0.1839], [0.5188, 0.6027, 0.0595, 0.6321]),
        ("exponential", [0.5371, 0.4951, 0.7280, 0.5], [0, 0, 0, 0]),
        ("proposed", [0.5754, 0.4901, 0.9410, 0.5], [0, 0, 0, 0]),
        ("energy", [0.5754, 0.4901, 0.9410, 0.5], [0, 0, 0, 0]),
    ],
)
def test_rules_match_values_computed_from_paper(name, violent, unknown):
    fused = [RULES[name](*make_reliable_sources(*pair)) for pair in PROBABILITY_PAIRS]
    assert [masses.violent for masses in fused] == pytest.approx(violent, abs=1e-4)
    assert [masses.unknown for masses in fused] == pytest.approx(unknown, abs=1e-4)


def test_energy_rule_assigns_no_conflict_to_unknown():
    # The agreement is (0.30, 0.20, 0.20). The conflict, 0.30, is split in the ratio 1.05 : 0.95.
    fused = RULES["energy"](MassFunction(0.6, 0, 0.4), MassFunction(0, 0.5, 0.5))
    assert astuple(fused) == pytest.approx((0.4575, 0.3425, 0.2))


@pytest.mark.parametrize("name", RULES)
@given(source_lists, st.randoms())
def test_masses_sum_to_one_in_any_order(name, sources, rng):
    fused = astuple(RULES[name](*sources))
    assert sum(fused) == pytest.approx(1)
    assert min(fused) >= 0
    shuffled = rng.sample(sources, len(sources))
    assert fused == pytest.approx(astuple(RULES[name](*shuffled)), abs=1e-7)


@given(source_lists)
def test_agreement_matches_sum_over_focal_sets(sources):
    focal_sets = [{"violent"}, {"nonviolent"}, {"violent", "nonviolent"}]
    expected = [0, 0, 0]
    for indices in itertools.product(range(3), repeat=len(sources)):
        if intersection := set.intersection(*(focal_sets[index] for index in indices)):
            masses = (
                astuple(source)[index] for source, index in zip(sources, indices, strict=True)
            )
            expected[focal_sets.index(intersection)] += math.prod(masses)
    assert astuple(compute_agreement(*sources)) == pytest.approx(expected, abs=1e-9)


@given(source_lists)
def test_dempster_rule_ignores_vacuous_source(sources):
    actual = RULES["dempster"](*sources, MassFunction(0, 0, 1))
    assert astuple(actual) == pytest.approx(astuple(RULES["dempster"](*sources)), abs=1e-9)


@given(st.floats(0.01, 0.99), st.floats(0.01, 0.99).filter(lambda p: p != 0.5))
def test_equation_22_decides_like_dempster_without_unknown_mass(video, audio):
    if abs(video + audio - 1) > 1e-9:
        verdicts = {
            RULES[name](*make_reliable_sources(video, audio)).probability > 0.5
            for name in ("dempster", "proposed")
        }
        assert verdicts == {video + audio > 1}


def test_exponential_rule_prevents_veto():
    assert RULES["dempster"](*make_reliable_sources(0.9, 0.9, 0)).violent == 0
    assert RULES["exponential"](*make_reliable_sources(0.9, 0.9, 0)).violent > 0.5
