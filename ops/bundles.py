"""Adding a site's bundles to the node, switching them on, and going back."""

import hashlib
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from pydantic import BaseModel, JsonValue, ValidationError

from db.audit.actions import Action
from models.bundle import CARD, EVALUATION, LICENCE, METADATA, SHIPPED, Bundle, bundle_folders, read_bundles
from models.errors import ModelError
from models.findings import SITE_MODELS, Algorithm
from node.bundles import History, history, in_use, shelf, write_history
from node.context import Node, Person
from workers.bundles import load_analyser

SHIPPED_ID = "shipped"


class _Figure(BaseModel):
    value: float | None


class _Evaluation(BaseModel):
    split: str
    bundles: list[Algorithm]
    inference: dict[str, JsonValue]
    figures: dict[str, _Figure]


@dataclass(frozen=True)
class Listed:
    id: str
    name: str
    version: str
    state: str


def listing(data_dir: Path) -> Iterator[Listed]:
    used = in_use(data_dir)
    for folder in bundle_folders(SHIPPED) + bundle_folders(shelf(data_dir)):
        name, shipped = folder.name.partition("-")[0], folder.parent == SHIPPED
        try:
            bundle = Bundle.load(folder)
        except ModelError:
            version, state = "", "damaged"
        else:
            version, state = bundle.metadata.version, "ready" if shipped or is_evaluated(folder) else "not evaluated"
        active = used.get(name, SHIPPED / name) == folder
        yield Listed(SHIPPED_ID if shipped else folder.name, name, version, "in use" if active and version else state)


def is_evaluated(folder: Path) -> bool:
    """Whether it has figures for these very weights and settings, on a split that chose none of its thresholds."""
    try:
        evaluation = _Evaluation.model_validate_json((folder / EVALUATION).read_bytes())
    except (FileNotFoundError, ValidationError):
        return False
    measured = any(figure.value is not None for figure in evaluation.figures.values())
    bundle = Bundle.load(folder)
    same = bundle.algorithm in evaluation.bundles and bundle.inference.model_dump(mode="json") == evaluation.inference
    return measured and same and evaluation.split == "test"


def add(node: Node, by: Person, path: Path) -> list[str]:
    """`path` is a bundle or a folder of them. Only the files that sononode reads are copied. Returns their IDs."""
    if not (folders := [path] if (path / METADATA).exists() else bundle_folders(path)):
        raise ModelError(f"{path} holds no bundle: give the folder that 'sononode train' wrote to.")
    bundles = {folder: Bundle.load(folder) for folder in folders}
    for bundle in bundles.values():
        _require_known(bundle.metadata.name)
    return [_add(node, by, folder, bundle) for folder, bundle in bundles.items()]


def use(node: Node, by: Person, ids: list[str]) -> None:
    """Each is a bundle's ID. Nothing is switched unless all of them load beside the other models in use."""
    data_dir, chosen = node.settings.data_dir, dict[str, Path]()
    for folder in (shelf(data_dir) / each for each in ids):
        if folder not in bundle_folders(shelf(data_dir)):
            raise ModelError(f"There is no bundle '{folder.name}': `sononode models list` shows their IDs.")
        name = Bundle.load(folder).metadata.name
        if not is_evaluated(folder):
            raise ModelError(
                f"{folder.name} has no test figures for its weights and settings: run `sononode evaluate --bundles`,"
                " and add it again."
            )
        if chosen.setdefault(name, folder) != folder:
            raise ModelError(f"Only one bundle of {name} can be in use.")
    load_analyser(node.settings, read_bundles() | {n: Bundle.load(f) for n, f in (in_use(data_dir) | chosen).items()})
    with _switching(node, by) as switches:
        for name, folder in chosen.items():
            if switches.setdefault(name, [])[-1:] != [folder.name]:
                switches[name].append(folder.name)


def go_back(node: Node, by: Person, name: str, *, to_shipped: bool = False) -> None:
    """Undo the model's last switch, or all of them. It loads nothing, so it works whatever is wrong with a bundle."""
    with _switching(node, by) as switches:
        if not switches.get(name):
            raise ModelError(f"'{name}' has no switch to undo: `sononode models list` shows what is in use.")
        switches[name] = [] if to_shipped else switches[name][:-1]


@contextmanager
def _switching(node: Node, by: Person) -> Iterator[History]:
    """Writers take turns, so two commands can't lose one another's switch."""
    data_dir = node.settings.data_dir
    with node.write() as session:
        before, switches = history(data_dir), history(data_dir)
        yield switches
        for name in (name for name in switches if switches[name] != before.get(name)):
            was, now = ((each.get(name) or [SHIPPED_ID])[-1] for each in (before, switches))
            details = {"model": name, "was": was, "now": now}
            node.record(session, Action.MODEL_SWITCH, by=by, reason=f"{name}: from {was} to {now}.", details=details)
        write_history(data_dir, switches)


def _add(node: Node, by: Person, folder: Path, bundle: Bundle) -> str:
    """The ID stands for the weights and the settings, so adding a bundle again can only bring its newer figures."""
    content = f"{bundle.metadata.model_dump_json()}{bundle.inference.model_dump_json()}".encode()
    target = shelf(node.settings.data_dir) / f"{bundle.metadata.name}-{hashlib.sha256(content).hexdigest()[:8]}"
    target.parent.mkdir(mode=0o700, exist_ok=True)
    with TemporaryDirectory(dir=target.parent.parent) as draft:
        bundle.save(Path(draft))
        for name in (CARD, EVALUATION, LICENCE):
            if (folder / name).is_file():
                Path(draft, name).parent.mkdir(exist_ok=True)
                shutil.copyfile(folder / name, Path(draft, name))
        for file in sorted((path for path in Path(draft).rglob("*") if path.is_file()), reverse=True):
            (place := target / file.relative_to(draft)).parent.mkdir(parents=True, exist_ok=True)
            file.replace(place)  # a worker may be reading the one that it replaces
    node.note(Action.MODEL_ADD, by=by, models=[bundle.algorithm], details={"id": target.name})
    return target.name


def _require_known(name: str) -> None:
    known = [*(folder.name for folder in bundle_folders(SHIPPED)), *SITE_MODELS]
    if name not in known:
        raise ModelError(f"No stage takes a bundle named '{name}': its name must be one of {', '.join(known)}.")
