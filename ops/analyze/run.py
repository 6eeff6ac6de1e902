"""Analysing the files study by study, and recording what came of each."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from models.errors import ModelError
from models.findings import ImageResult
from node.config import Settings
from node.errors import NodeError
from node.images.limits import Limits
from node.labs.matching import NO_LABS, Matcher
from node.results.build import build_objects
from node.results.character import character_lines
from node.results.objects import SourceImage
from node.results.report import Report
from ops.analyze import output
from ops.analyze.inputs import Inputs, group_studies
from workers.analysis import PaneAnalyser, analyse_file
from workers.explanation import Explain


@dataclass
class StudyReport:
    """What was written for one study. `error` says why that isn't everything."""

    folder: Path
    images: list[SourceImage]
    lines: list[str] = field(default_factory=list)
    objects: list[Path] = field(default_factory=list)
    pictures: dict[Path, list[Path]] = field(default_factory=dict)
    error: str | None = None


@dataclass
class Run:
    inputs: Inputs
    results: dict[Path, ImageResult] = field(default_factory=dict)
    reports: list[StudyReport] = field(default_factory=list)

    def document(self, out: Path) -> dict[str, Any]:
        """The content of `findings.json`. Inputs are named as they were given, and outputs from `out`."""

        def within(paths: Sequence[Path]) -> list[str]:
            return [path.relative_to(out).as_posix() for path in paths]

        pictures = {path: within(drawn) for report in self.reports for path, drawn in report.pictures.items()}
        return {
            "images": [
                {"path": str(path), **_fields(self.results[path]), "pictures": pictures.get(path, [])}
                for path in self.inputs.files
            ],
            "reports": [
                {
                    "images": [str(image.path) for image in report.images],
                    "objects": within(report.objects),
                    "error": report.error,
                }
                for report in self.reports
            ],
            "ignored": [{"path": str(path), "reason": reason} for path, reason in self.inputs.ignored.items()],
        }


def _fields(result: ImageResult) -> dict[str, Any]:
    """Clinical factors appear only where a model used them."""
    return {name: value for name, value in asdict(result).items() if value or name != "factors"}


def run_analysis(
    inputs: Inputs,
    out: Path,
    analyser: PaneAnalyser,
    settings: Settings,
    on_file_done: Callable[[], None],
    labs: Matcher = NO_LABS,
    explain: Explain | None = None,
) -> Run:
    run = Run(inputs)
    for study in group_studies(inputs.files):
        for count, path in enumerate(study, 1):
            run.results[path] = _outcome(path, count, analyser, settings.limits, labs)
            on_file_done()
        for images in _by_unique_uid([SourceImage(path, run.results[path]) for path in study]):
            if any(image.result.findings for image in images):
                run.reports.append(_report(images, out, settings, explain))
    return run


def _outcome(path: Path, count: int, analyser: PaneAnalyser, limits: Limits, labs: Matcher) -> ImageResult:
    """A worker would try again after these faults. Here the image fails, and the other files go on."""
    if refusal := limits.refusal(images_per_study=count):
        return ImageResult(None, "failed", refusal)
    try:
        return analyse_file(path, analyser, limits, labs)
    except OSError as error:
        return ImageResult(None, "failed", f"The file can't be read: {error.strerror}.")
    except ModelError:
        raise
    except Exception as error:  # noqa: BLE001
        return ImageResult(None, "failed", f"The analysis stopped with an internal error: {error!r}.")


def _by_unique_uid(images: Sequence[SourceImage]) -> Iterator[list[SourceImage]]:
    """A report names an image by its UID. So a copy is reported once, and other pixels under one UID go in another."""
    versions: dict[object, list[SourceImage]] = {}
    for image in images:
        known = versions.setdefault(image.result.sop_instance_uid or image.path, [])
        if all(image.result != other.result for other in known):
            known.append(image)
    for index in range(max(map(len, versions.values()))):
        yield [known[index] for known in versions.values() if index < len(known)]


def _report(images: list[SourceImage], out: Path, settings: Settings, explain: Explain | None) -> StudyReport:
    report = StudyReport(output.new_study_folder(out), images)
    try:
        for number, image in enumerate(images, 1):
            if image.result.findings:
                report.pictures[image.path] = list(output.write_pictures(image, number, report.folder, explain))
        content = Report.of(images)
        report.objects += output.write_objects(build_objects(content, settings.results), report.folder)
        report.lines = [entry.description for entry in content.entries]
        report.lines += [text for _, text in character_lines(content.sources, content.entries, content.withheld)]
    except Exception as error:  # noqa: BLE001 - one study's header mustn't cost the others their results
        report.error = str(error) if isinstance(error, NodeError | OSError) else repr(error)
    return report
