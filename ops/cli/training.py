"""`sononode train` and `evaluate`."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from ops.cli.options import ConfigFile, Data
from ops.cli.terminal import printable

Own = Annotated[Path | None, typer.Option(exists=True, file_okay=False, help="A folder of your own labelled images.")]
SkipFaulty = Annotated[bool, typer.Option("--skip-faulty", help="With --site: leave out files with faulty labels.")]


class Split(StrEnum):
    VAL = "val"
    TEST = "test"


def train(
    out: Annotated[Path, typer.Option(file_okay=False, help="Where bundles and checkpoints go.")],
    names: Annotated[
        list[str] | None, typer.Argument(metavar="[MODEL]...", help="Default: every shipped model.")
    ] = None,
    data: Data = None,
    site: Own = None,
    skip_faulty: SkipFaulty = False,
    steps: Annotated[int | None, typer.Option(min=1, help="Steps for each model, in place of its own.")] = None,
    seed: Annotated[int, typer.Option(min=0)] = 0,
    setting: Annotated[
        list[str] | None, typer.Option("--set", metavar="KEY=NUMBER", help="Such as d_over_l=0.8.")
    ] = None,
    config: ConfigFile = None,
) -> None:
    """Train models, and set their thresholds on val. Run it again to go on from where it stopped."""
    folder, changes = _one_of(data, site), dict(map(_setting, setting or []))

    from models.training.run import choose_recipes, train_bundles
    from node.config import load_settings
    from ops.site import training
    from ops.site.opening import open_site
    from workers.evaluation import serve_still

    settings = load_settings(config)
    if site:
        training.check_request(names or [], changes)
        with open_site(folder, settings, skip_faulty, _say) as (own, labs):
            run = training.plan(own, out, settings, steps, seed, changes)
            training.train_site(names or [], own, labs, run, settings, _say)
    else:
        train_bundles(
            choose_recipes(names or [], changes, steps, seed), folder, out, settings.models.device, serve_still
        )
    source = f"{'--site' if site else '--data'} {folder}"
    typer.echo(f"The bundles are in {out}. Measure them with: sononode evaluate --bundles {out} {source} --out DIR")


def evaluate(
    out: Annotated[Path, typer.Option(file_okay=False, help="Where evaluation.json and evaluation.html go.")],
    data: Data = None,
    site: Own = None,
    skip_faulty: SkipFaulty = False,
    bundles: Annotated[
        Path | None,
        typer.Option(
            exists=True,
            file_okay=False,
            help="Bundles to use in place of those in use. Their cards get the figures.",
        ),
    ] = None,
    split: Annotated[Split, typer.Option(help="Choose on val, and use test only to report.")] = Split.TEST,
    iou: Annotated[float, typer.Option(min=0, max=1, help="The box IoU above which a mass counts as found.")] = 0.375,
    otsu: Annotated[bool, typer.Option("--otsu", help="Choose that IoU by Otsu's method instead.")] = False,
    config: ConfigFile = None,
) -> None:
    """Measure the models' accuracy on labelled frames, through the analysis that the node serves."""
    folder = _one_of(data, site)

    from models.bundle import own_bundles
    from models.evaluation import report
    from models.evaluation.trial import Trial
    from node.config import load_settings
    from ops.site.evaluation import evaluate_site
    from ops.site.opening import open_site
    from workers.bundles import bundles_in_use, load_analyser
    from workers.evaluation import serve_still

    settings = load_settings(config)
    analyser = load_analyser(settings, bundles_in_use(settings.data_dir) | (own_bundles(bundles) if bundles else {}))
    trial = Trial(folder, "val" if split is Split.VAL else "test", analyser, serve_still, None if otsu else iou)
    if site:
        with open_site(folder, settings, skip_faulty, _say) as (own, labs):
            sections = evaluate_site(own, trial, settings.limits, labs)
    else:
        sections = report.evaluate(trial)
    report.write_report(trial, sections, out)
    if bundles:
        report.record(trial, sections, bundles)
    for one in (figure for section in sections for figure in section.figures if figure.value is not None):
        typer.echo(
            f"{one.text(one.value):>7}  ({one.text(one.low)} to {one.text(one.high)}, n={one.count})  {one.label}"
        )
    typer.echo(f"The report is {out / 'evaluation.html'}.")


def _one_of(data: Path | None, site: Path | None) -> Path:
    if data and not site:
        return data
    if site and not data:
        return site
    raise typer.BadParameter("give either --data, for the public sets, or --site, for your own images.")


def _say(line: str) -> None:
    typer.echo(printable(line))


def _setting(text: str) -> tuple[str, float]:
    key, _, number = text.partition("=")
    try:
        return key.strip(), float(number)
    except ValueError:
        raise typer.BadParameter(f"write '{text}' as KEY=NUMBER, such as d_over_l=0.8.", param_hint="--set") from None
