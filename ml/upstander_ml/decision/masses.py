"""Basic probability assignments over {violent, non-violent} (fusion paper, equation 7)."""

from dataclasses import dataclass

VIOLENCE_THRESHOLD = 0.5


@dataclass(frozen=True, slots=True)
class MassFunction:
    """Dempster-Shafer masses. `unknown` is the mass of the set that contains both hypotheses."""

    violent: float
    nonviolent: float
    unknown: float

    @property
    def probability(self) -> float:
        """The fraction of the committed mass that is on `violent`, or 0.5 if none is committed."""
        committed_mass = self.violent + self.nonviolent
        return self.violent / committed_mass if committed_mass else 0.5

    @property
    def plausibility(self) -> float:
        return self.violent + self.unknown

    @property
    def total(self) -> float:
        return self.violent + self.nonviolent + self.unknown

    def __add__(self, other: "MassFunction") -> "MassFunction":
        return MassFunction(
            self.violent + other.violent,
            self.nonviolent + other.nonviolent,
            self.unknown + other.unknown,
        )

    def __mul__(self, factor: float) -> "MassFunction":
        return MassFunction(self.violent * factor, self.nonviolent * factor, self.unknown * factor)


def discount_probability(probability: float, reliability: float) -> MassFunction:
    """Apply Shafer discounting: move a fraction 1 - `reliability` of the mass to `unknown`.

    A detector's `reliability` is measured on held-out clips when its head is trained.
    """
    return MassFunction(reliability * probability, reliability * (1 - probability), 1 - reliability)
