"""`haarware info`: what a model is."""

from typing import TYPE_CHECKING, Any

from haarware.cli.options import Json, Model
from haarware.cli.output import print_json, print_table

if TYPE_CHECKING:
    from haarware.geometry import Size
    from haarware.model.network import Network


def info(model: Model, json: Json = False) -> None:
    """Describe a model, and say whether it can become a circuit."""
    from haarware.model.circuits import circuit_obstacles
    from haarware.model.file import load_model, model_hash

    cascade = load_model(model)
    obstacles = circuit_obstacles(cascade)
    facts: dict[str, Any] = {
        "version": cascade.version,
        "stumps": len(cascade.stumps),
        "stages": len(cascade.stages),
        "window": cascade.window,
        "scale_step": cascade.scale_step,
        "stride": cascade.stride,
        "border": cascade.border,
        "stumps_per_stage": [len(stage.stumps) for stage in cascade.stages],
        "colour": cascade.colour and cascade.colour.model_dump(),
        "classes": cascade.classes,
        "boxes": cascade.boxes,
        "network": cascade.network and _network_facts(cascade.network, cascade.window),
        "min_score": cascade.min_score,
        "hash": f"{model_hash(cascade):08x}",
        "circuit": not obstacles,
    }
    if json:
        print_json({**facts, "circuit_obstacles": obstacles, "notes": cascade.notes})
        return
    facts |= {
        "colour": cascade.colour
        and "({} R {:+} G {:+} B {:+}) / 256".format(
            *cascade.colour.weights, cascade.colour.offset
        ),
        "classes": ", ".join(cascade.classes) or None,
        "boxes": ", ".join(map(str, cascade.boxes)) or None,
        "network": cascade.network and _network_text(facts["network"]),
        "circuit": f"no: it has {' and '.join(obstacles)}" if obstacles else "yes",
    }
    rows = [(name.replace("_", " "), value) for name, value in facts.items() if value is not None]
    print_table(["", ""], [*rows, *cascade.notes.items()])


def _network_facts(network: "Network", window: "Size") -> dict[str, Any]:
    stages = [
        {
            "weights": stage.weight_count,
            "multiplications": stage.multiplications(window),
            "layers": [
                {"kernel": layer.kernel, "stride": layer.stride, "outputs": layer.outputs}
                for layer in stage.layers
            ],
        }
        for stage in network.stages
    ]
    return {
        "weights": network.weight_count,
        "multiplications": network.multiplications(window),
        "corrects": network.corrects,
        "stages": stages,
    }


def _network_text(facts: dict[str, Any]) -> str:
    return "\n".join(
        f"stage {number}: {len(stage['layers'])} layers, {stage['weights']:,} weights, "
        f"{stage['multiplications']:,} multiplications a window"
        for number, stage in enumerate(facts["stages"], 1)
    )
