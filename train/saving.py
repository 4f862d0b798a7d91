"""Training as the command does it: to a model file, with a checkpoint and a report beside it."""

from pathlib import Path

from haarware.model.file import model_text
from haarware.runtime.files import PathLike, check_output, replacing, write_file
from haarware.runtime.outputs import MODEL, TRAINING_REPORT
from haarware.runtime.progress import Progress, silent
from haarware.train.data.reading import REPORT_SUFFIX
from haarware.train.settings import Settings
from haarware.train.training import DEFAULTS, Sources, Training, train


def report_path(model: PathLike) -> Path:
    return Path(model).with_suffix(REPORT_SUFFIX)


def train_to_file(
    positives: Sources,
    backgrounds: Sources,
    out: PathLike,
    settings: Settings = DEFAULTS,
    *,
    threads: int | None = None,
    scheduler: str | None = None,
    progress: Progress = silent,
) -> Training:
    """`train`, and write the model to `out`. A stopped call goes on when it is made again."""
    out = Path(out)
    check_output(out, MODEL)
    check_output(report_path(out), TRAINING_REPORT)
    checkpoint = out.with_name(f"{out.name}.checkpoint")
    result = train(
        positives,
        backgrounds,
        settings,
        checkpoint=checkpoint,
        threads=threads,
        scheduler=scheduler,
        progress=progress,
    )
    from haarware.train.report import report_png  # Bad input need not wait for matplotlib.

    with replacing(out, MODEL) as model:  # Replaced last, once the report has found room.
        model.write_bytes(model_text(result.cascade).encode())
        write_file(report_path(out), report_png(result), TRAINING_REPORT)
    checkpoint.unlink(missing_ok=True)
    return result
