"""What every comparison with the reference gives, whatever the circuit."""

from abc import ABC, abstractmethod


class Outcome(ABC):
    """`mismatches` says in words where the circuit departs, or that nothing was compared."""

    mismatches: list[str]

    @property
    def bit_exact(self) -> bool:
        return not self.mismatches

    @abstractmethod
    def as_json(self) -> dict[str, object]: ...

    @abstractmethod
    def summary(self) -> str:
        """What to tell of a run that is bit-exact."""

    def remarks(self) -> list[str]:
        """What was done to the pictures."""
        return []


def counted(number: int, noun: str) -> str:
    plural = noun + ("es" if noun.endswith("x") else "s")
    return f"{number:,} {noun if number == 1 else plural}"
