"""Training as the command does it: to a model file, with a checkpoint and a report beside it."""

from pathlib import Path

from haarware.model.file import FORMAT, model_text
from haarware.runtime.files import PathLike, write_files
from haarware.runtime.progress import Progress, silent
from haarware.train.data.reading import REPORT_SUFFIX
from haarware.train.destination import check_destination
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
    check_destination(out, mark=FORMAT.encode(), what="a Haarware model")
    check_destination(report_path(out), mark=b"Software\0Matplotlib", what="a training report")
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

    write_files({out: model_text(result.cascade), report_path(out): report_png(result)})
    checkpoint.unlink(missing_ok=True)
    return result
