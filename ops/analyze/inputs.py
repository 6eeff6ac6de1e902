"""Finding the DICOM files in what people hand over, and which of them may share a report."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from node.errors import NodeError
from node.images.encodings import SOP_CLASSES
from node.images.errors import UnreadableImage
from node.images.header import is_dicom, read_header, text

_DICOM_SUFFIXES = (".dcm", ".dicom")
_IDENTITY = ("StudyInstanceUID", "PatientID", "IssuerOfPatientID", "PatientName", "PatientBirthDate")


@dataclass
class Inputs:
    """`ignored` has whatever else was there, each with the reason."""

    files: list[Path] = field(default_factory=list)
    ignored: dict[Path, str] = field(default_factory=dict)


def find_inputs(paths: Sequence[Path]) -> Inputs:
    """Each file once, in order of name. A DICOMDIR stands for its folder, as its names often differ in case on a CD."""
    inputs = Inputs()
    seen: set[Path] = set()
    for path in paths:
        if not path.exists():
            raise NodeError(f"{path} doesn't exist.")
        start = path.parent if path.name.upper() == "DICOMDIR" and path.is_file() else path
        inputs.files += _walk(start, seen, inputs.ignored)
    if not inputs.files:
        where = paths[0] if len(paths) == 1 else "the paths given"
        raise NodeError(f"No readable DICOM file was found in {where}: give DICOM files, or folders that hold them.")
    return inputs


def group_studies(files: Sequence[Path]) -> list[list[Path]]:
    """Ultrasound images of one study and one patient go together. Any other file stands alone."""
    groups: dict[object, list[Path]] = defaultdict(list)
    for path in files:
        groups[_identity(path) or path].append(path)
    return list(groups.values())


def _walk(path: Path, seen: set[Path], ignored: dict[Path, str]) -> Iterator[Path]:
    # A file that is named as DICOM gets an outcome even if it is not. macOS adds the "._" files to what it copies.
    named_dicom = path.suffix.lower() in _DICOM_SUFFIXES and not path.name.startswith("._")
    try:
        if not path.exists():
            ignored[path] = "It is a broken link."
        elif (real := path.resolve()) not in seen:
            seen.add(real)
            if path.is_dir():
                for child in sorted(path.iterdir()):
                    yield from _walk(child, seen, ignored)
            elif path.is_file() and (named_dicom or is_dicom(path)):
                yield path
            else:
                ignored[path] = "It isn't DICOM."
    except OSError as error:
        ignored[path] = f"It can't be read: {error.strerror}."


def _identity(path: Path) -> tuple[str, ...] | None:
    """The name counts as well as the ID, since exports for teaching often blank the ID or give everyone the same."""
    try:
        header = read_header(path, ("SOPClassUID", *_IDENTITY))
    except (UnreadableImage, OSError):
        return None
    if text(header, "SOPClassUID") not in SOP_CLASSES or not text(header, "StudyInstanceUID"):
        return None
    return tuple(
        text(header, key).rstrip("^ ").casefold() if key == "PatientName" else text(header, key) for key in _IDENTITY
    )
