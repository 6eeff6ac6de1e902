"""`sononode analyze`."""

from pathlib import Path
from typing import Annotated

import typer

from node.errors import NodeError
from ops.cli.options import ConfigFile
from ops.cli.terminal import printable


def analyze(
    paths: Annotated[list[Path], typer.Argument(metavar="PATH...", help="DICOM files, folders or a DICOMDIR.")],
    out: Annotated[Path, typer.Option("--out", metavar="DIR", help="Where to write. Nothing there is overwritten.")],
    labs: Annotated[
        Path | None,
        typer.Option(
            metavar="CSV", exists=True, dir_okay=False, help="Lab results, for a site's models that use them."
        ),
    ] = None,
    explain: Annotated[
        bool, typer.Option("--explain", help="Also write a Grad-CAM picture for each liver mass.")
    ] = False,
    config: ConfigFile = None,
) -> None:
    """Analyse files with no server: write SR and SEG objects, pictures and findings.json."""
    from rich.console import Console
    from rich.progress import MofNCompleteColumn, Progress

    from node.config import load_settings
    from node.labs.matching import Matcher
    from node.labs.sheet import read_labs
    from ops.analyze import output
    from ops.analyze.inputs import find_inputs
    from ops.analyze.run import run_analysis
    from ops.analyze.summary import summarise
    from workers.bundles import load_analyser
    from workers.explanation import explainer

    settings = load_settings(config)
    inputs = find_inputs(paths)
    matcher = Matcher.among(read_labs(labs, settings.labs) if labs else [], settings.labs)
    output.prepare(out)
    with Progress(*Progress.get_default_columns(), MofNCompleteColumn(), console=Console(stderr=True)) as progress:
        task = progress.add_task("Loading the models", total=len(inputs.files))
        analyser = load_analyser(settings)
        explaining = explainer(settings.data_dir, analyser) if explain else None
        progress.update(task, description="Analysing")
        run = run_analysis(inputs, out, analyser, settings, lambda: progress.advance(task), matcher, explaining)

    earlier = output.write_findings(run.document(out), out)
    ending = f"Wrote {out / output.FINDINGS}" + (f"; the earlier one is now {earlier.name}." if earlier else ".")
    for line in (*summarise(run), ending):
        typer.echo(printable(line))
    if all(result.status == "failed" for result in run.results.values()):
        raise NodeError(f"Every file failed: see the reasons above, or in {out / output.FINDINGS}.")
    if any(report.error for report in run.reports):
        raise NodeError(f"Some results couldn't be written: see the reports' errors in {out / output.FINDINGS}.")
