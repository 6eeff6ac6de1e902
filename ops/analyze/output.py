"""The output folder. Every file is written under a name that was free, so nothing in it is ever overwritten."""

import json
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import count
from pathlib import Path
from tempfile import TemporaryFile
from typing import Any

from models.findings import LIVER_MASS
from node.errors import NodeError
from node.images.frames import read_frames
from node.results.drawing import draw_findings
from node.results.objects import ResultObject, SourceImage
from workers.explanation import Explain

FINDINGS = "findings.json"

_SIGNATURE = {"software": "sononode"}
_STEM_CHARACTERS = 50


def prepare(out: Path) -> None:
    """Refuses, before any work is done, a folder in which `findings.json` couldn't be written."""
    if out.exists() and not out.is_dir():
        raise NodeError(f"{out} is a file: give --out a folder.")
    try:
        out.mkdir(parents=True, exist_ok=True)
        TemporaryFile(dir=out).close()
    except OSError as error:
        raise NodeError(f"{out} can't be written to ({error.strerror}): give --out another folder.") from None
    if (out / FINDINGS).exists() and not _is_ours(out / FINDINGS):
        raise NodeError(
            f"{out / FINDINGS} exists and wasn't written by sononode: move it, or give --out another folder."
        )


def new_study_folder(out: Path) -> Path:
    """Private to its user, since results carry the patient's name."""
    for folder in _numbered(out, "study-{}"):
        with suppress(FileExistsError):
            folder.mkdir(mode=0o700)
            break
    return folder


def write_objects(objects: Sequence[ResultObject], folder: Path) -> Iterator[Path]:
    made: Counter[str] = Counter()
    for each in objects:
        made[each.kind] += 1
        path = folder / f"{each.kind.replace('_', '-')}-{made[each.kind]}.dcm"
        each.dataset.save_as(path, enforce_file_format=True)
        yield path


def write_pictures(image: SourceImage, number: int, folder: Path, explain: Explain | None) -> Iterator[Path]:
    """A PNG for each frame that has findings. `number` tells apart files of one name from different folders."""
    result, stem = image.result, f"{number:03}-{image.path.stem[:_STEM_CHARACTERS]}"
    frames = sorted({finding.frame for finding in result.findings})
    for frame, pixels in zip(frames, read_frames(image.path, frames), strict=True):
        suffix = "" if frames == [1] else f"-frame-{frame}"
        path = folder / f"{stem}{suffix}.png"
        findings = [finding for finding in result.findings if finding.frame == frame]
        draw_findings(pixels, findings, regions=result.regions).save(path, compress_level=1)
        yield path
    for place, finding in enumerate(result.findings, 1):
        if explain and finding.kind == LIVER_MASS:
            path = folder / f"{stem}-grad-cam-{place}.png"
            path.write_bytes(explain(image.path, finding))
            yield path


def write_findings(document: dict[str, Any], out: Path) -> Path | None:
    """Returns the name under which an earlier run's `findings.json` was kept, if there was one."""
    path, kept = out / FINDINGS, None
    content = json.dumps(_SIGNATURE | document, indent=1)
    if path.exists():
        kept = path.rename(next(name for name in _numbered(out, "findings-{}.json") if not name.exists()))
    with path.open("x", encoding="utf-8") as file:
        file.write(content + "\n")
    return kept


def _numbered(out: Path, pattern: str) -> Iterator[Path]:
    return (out / pattern.format(number) for number in count(1))


def _is_ours(path: Path) -> bool:
    try:
        return bool(_SIGNATURE.items() <= json.loads(path.read_bytes()).items())
    except (ValueError, AttributeError):
        return False
