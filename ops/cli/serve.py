"""`sononode serve`, and the commands that run one part of it."""

import os
from collections.abc import Sequence
from enum import StrEnum
from typing import TYPE_CHECKING, Annotated

import typer

from ops.cli.options import ConfigFile

if TYPE_CHECKING:
    from node.config import Settings


class Duty(StrEnum):
    ANALYSE = "analyse"
    REPORT = "report"
    DELIVER = "deliver"


def serve(config: ConfigFile = None) -> None:
    """Run a whole node on this machine: listener, workers and console."""
    settings = _settings(config)
    _supervise(settings, ["listen", *Duty, "console", *["labs"] * bool(settings.labs.port)])


def listen(config: ConfigFile = None) -> None:
    """Run the DICOM listener alone."""
    _supervise(_settings(config), ["listen"])


def worker(
    duties: Annotated[list[Duty] | None, typer.Option("--duty", help="Repeat it for several. Default: all.")] = None,
    config: ConfigFile = None,
) -> None:
    """Run workers alone. A GPU machine takes `--duty analyse`."""
    _supervise(_settings(config), list(dict.fromkeys(duties or Duty)))


def console(config: ConfigFile = None) -> None:
    """Run the web console alone, with /healthz, /readyz and /metrics."""
    _supervise(_settings(config), ["console"])


def _settings(config: ConfigFile) -> "Settings":
    from node.config import load_settings

    return load_settings(config)


def _supervise(settings: "Settings", duties: Sequence[str]) -> None:
    from ops.supervisor import supervise

    copies = {str(Duty.ANALYSE): settings.workers.analysers}
    if settings.workers.analysers > 1:  # left alone, each would start a thread for every core, and they would fight
        share = max(len(os.sched_getaffinity(0)) // settings.workers.analysers, 1)
        for variable in ("OMP_NUM_THREADS", "OPENCV_FOR_THREADS_NUM"):
            os.environ.setdefault(variable, str(share))
    supervise(settings, [str(duty) for duty in duties for _ in range(copies.get(duty, 1))])
