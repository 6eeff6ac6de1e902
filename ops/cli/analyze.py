"""`sononode analyze`."""

from pathlib import Path
from typing import Annotated

import typer

from node.errors import NodeError
from ops.cli.options import ConfigFile


def analyze(
    paths: Annotated[list[Path], typer.Argument(metavar="PATH...", help="DICOM files, folders or a DICOMDIR.")],
    out: Annotated[Path, typer.Option("--out", metavar="DIR", help="Where to write. Nothing there is overwritten.")],
    config: ConfigFile = None,
) -> None:
    """Analyse files with no server: write SR and SEG objects, pictures and findings.json."""
    from rich.console import Console
    from rich.progress import MofNCompleteColumn, Progress

    from node.config import load_settings
    from ops.analyze import output
    from ops.analyze.inputs import find_inputs
    from ops.analyze.run import run_analysis
    from ops.analyze.summary import summarise

    settings = load_settings(config)
    inputs = find_inputs(paths)
    output.prepare(out)
    with Progress(*Progress.get_default_columns(), MofNCompleteColumn(), console=Console(stderr=True)) as progress:
        task = progress.add_task("Loading the models", total=len(inputs.files))
        from models.analyser import Analyser

        analyser = Analyser.load(settings.models.device)
        progress.update(task, description="Analysing")
        run = run_analysis(inputs, out, analyser, settings, lambda: progress.advance(task))

    earlier = output.write_findings(run.document(out), out)
    ending = f"Wrote {out / output.FINDINGS}" + (f"; the earlier one is now {earlier.name}." if earlier else ".")
    for line in (*summarise(run), ending):
        # A file's name may hold control characters, or bytes of another encoding.
        typer.echo("".join(character if character.isprintable() else "?" for character in line))
    if all(result.status == "failed" for result in run.results.values()):
        raise NodeError(f"Every file failed: see the reasons above, or in {out / output.FINDINGS}.")
    if any(report.error for report in run.reports):
        raise NodeError(f"Some results couldn't be written: see the reports' errors in {out / output.FINDINGS}.")
