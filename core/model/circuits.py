"""Which models can become circuits. It is here so that `info` need not import the gateware."""

from haarware.errors import InputError
from haarware.model.cascade import Cascade

# The keys of `Cascade.extensions` that the detector circuit runs.
IN_CIRCUITS: frozenset[str] = frozenset(
    {"colour", "boxes", "ranking", "stride", "border", "network", "classes"}
)


def circuit_obstacles(cascade: Cascade) -> list[str]:
    """Name, in words, each feature of a model that no circuit runs."""
    return [words for name, words in cascade.extensions.items() if name not in IN_CIRCUITS]


def check_circuit_can_run(cascade: Cascade) -> None:
    if obstacles := circuit_obstacles(cascade):
        raise InputError(
            f"a circuit cannot run this model, because it has {' and '.join(obstacles)}; "
            "`haarware train` makes models that one can"
        )
