"""`train` and `evaluate`."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from ops.cli.options import ConfigFile

Data = Annotated[Path, typer.Option(exists=True, file_okay=False, help="The folder that holds the image sets.")]


class Split(StrEnum):
    VAL = "val"
    TEST = "test"


def train(
    data: Data,
    out: Annotated[Path, typer.Option(file_okay=False, help="Where bundles and checkpoints go.")],
    names: Annotated[
        list[str] | None, typer.Argument(metavar="[MODEL]...", help="Default: every shipped model.")
    ] = None,
    steps: Annotated[int | None, typer.Option(min=1, help="Steps for each model, in place of its own.")] = None,
    seed: Annotated[int, typer.Option(min=0)] = 0,
    setting: Annotated[
        list[str] | None, typer.Option("--set", metavar="KEY=NUMBER", help="Such as d_over_l=0.8.")
    ] = None,
    config: ConfigFile = None,
) -> None:
    """Train models, and set their thresholds on val. Run it again to go on from where it stopped."""
    settings = dict(map(_setting, setting or []))

    from models.training.run import choose_recipes, train_bundles
    from node.config import load_settings
    from workers.evaluation import serve_still

    recipes = choose_recipes(names or [], settings, steps, seed)
    train_bundles(recipes, data, out, load_settings(config).models.device, serve_still)
    typer.echo(
        f"The bundles are in {out}. Measure them with: sononode evaluate --bundles {out} --data {data} --out DIR"
    )


def evaluate(
    data: Data,
    out: Annotated[Path, typer.Option(file_okay=False, help="Where evaluation.json and evaluation.html go.")],
    bundles: Annotated[
        Path | None,
        typer.Option(
            exists=True,
            file_okay=False,
            help="Bundles to use in place of the shipped ones. Their cards get the figures.",
        ),
    ] = None,
    split: Annotated[Split, typer.Option(help="Choose on val, and use test only to report.")] = Split.TEST,
    iou: Annotated[float, typer.Option(min=0, max=1, help="The box IoU above which a mass counts as found.")] = 0.375,
    otsu: Annotated[bool, typer.Option("--otsu", help="Choose that IoU by Otsu's method instead.")] = False,
    config: ConfigFile = None,
) -> None:
    """Measure the models' accuracy on labelled frames, through the analysis that the node serves."""
    from models.analyser import Analyser
    from models.evaluation import report
    from models.evaluation.trial import Trial
    from node.config import load_settings
    from workers.evaluation import serve_still

    analyser = Analyser.load(load_settings(config).models.device, bundles)
    trial = Trial(data, "val" if split is Split.VAL else "test", analyser, serve_still, None if otsu else iou)
    sections = report.evaluate(trial)
    report.write_report(trial, sections, out)
    if bundles:
        report.record(trial, sections, bundles)
    for one in (figure for section in sections for figure in section.figures if figure.value is not None):
        typer.echo(
            f"{one.text(one.value):>7}  ({one.text(one.low)} to {one.text(one.high)}, n={one.count})  {one.label}"
        )
    typer.echo(f"The report is {out / 'evaluation.html'}.")


def _setting(text: str) -> tuple[str, float]:
    key, _, number = text.partition("=")
    try:
        return key.strip(), float(number)
    except ValueError:
        raise typer.BadParameter(f"write '{text}' as KEY=NUMBER, such as d_over_l=0.8.", param_hint="--set") from None
