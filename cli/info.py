"""`haarware info`: what a model is."""

from haarware.cli.options import Json, Model
from haarware.cli.output import print_json, print_table


def info(model: Model, json: Json = False) -> None:
    """Describe a model."""
    from haarware.model.file import load_model, model_hash

    cascade = load_model(model)
    facts = {
        "stumps": len(cascade.stumps),
        "stages": len(cascade.stages),
        "window": cascade.window,
        "scale_step": cascade.scale_step,
        "stumps_per_stage": [len(stage.stumps) for stage in cascade.stages],
        "min_score": cascade.min_score,
        "hash": f"{model_hash(cascade):08x}",
    }
    if json:
        print_json({**facts, "notes": cascade.notes})
    else:
        rows = [(name.replace("_", " "), value) for name, value in facts.items()]
        print_table(["", ""], [*rows, *cascade.notes.items()])
