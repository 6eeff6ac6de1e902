"""`sononode train --site`: each named model on the train split, and then its threshold on val."""

import hashlib
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

import numpy as np

from models.analyser import Analyser
from models.bundle import CARD, EVALUATION, LICENCE, Bundle
from models.errors import ModelError
from models.evaluation.site import malignancy_rows, youden
from models.findings import CLINICAL, HYDRONEPHROSIS, KIDNEY, MALIGNANCY_MODELS, RENAL_CYST, SITE_MODELS
from models.networks.spec import HEALTHY
from models.runtime.devices import choose_device
from models.training.calibration import above_false_lesions
from models.training.site.kidneys import KIDNEY_SETTINGS, train_on_cysts, train_on_diagnoses
from models.training.site.masses import DESIGNS, SETTINGS, Mass, train_on_masses
from models.training.site.trees import train_trees
from models.training.site.tuning import Run
from node.config import Settings
from node.labs.matching import Matcher
from ops.site.cases import Seen, analysed, patient_rows
from ops.site.folder import LABS, Site
from ops.site.labelled import Labelled
from ops.site.terms import KIDNEY_CLASSES
from workers.bundles import bundles_in_use, load_analyser
from workers.character import read_subject

KIDNEY_MODELS = {HYDRONEPHROSIS: train_on_diagnoses, RENAL_CYST: train_on_cysts}
NAMES = (*SITE_MODELS, *KIDNEY_MODELS)
TERMS = "Trained by the site on its own data, from sononode's shipped weights. The terms of both apply.\n"


def check_request(names: Sequence[str], changes: Mapping[str, float]) -> None:
    if not names or set(names) - set(NAMES):
        raise ModelError(f"With --site, name the models to train from {', '.join(NAMES)}.")
    settings = dict.fromkeys(DESIGNS, SETTINGS) | dict.fromkeys(KIDNEY_MODELS, KIDNEY_SETTINGS)
    known = {key for name in names for key in settings.get(name, ())}
    if unknown := set(changes) - known:
        raise ModelError(
            f"These models have no setting '{min(unknown)}'. They have {', '.join(sorted(known)) or 'none'}."
        )
    if not 0 < changes.get("report", 0.5) < 1:
        raise ModelError("Set report to a score between 0 and 1.")


def plan(site: Site, out: Path, settings: Settings, steps: int | None, seed: int, changes: Mapping[str, float]) -> Run:
    start = {name: bundle for name, bundle in bundles_in_use(settings.data_dir).items() if name not in SITE_MODELS}
    labs = site.folder / LABS
    facts = [
        (image.name, sorted(image.terms), [mark.points.tolist() for mark in image.marks]) for image in site.of("train")
    ]
    labels = hashlib.sha256(ascii([facts, settings.labs, labs.exists() and labs.read_bytes()]).encode()).hexdigest()
    return Run(start, out / "checkpoints", choose_device(settings.models.device), labels, steps, seed, changes)


def train_site(
    names: Sequence[str], site: Site, labs: Matcher, run: Run, settings: Settings, say: Callable[[str], None]
) -> None:
    """A bundle is written only once it has its threshold."""
    analyser = load_analyser(settings, dict(run.bundles))
    images = [image for image in site.of("train") if any(_teaches(image, name) for name in names)]
    seen = analysed(images, analyser, settings.limits, labs, "Analysing the train split")
    masses = _masses(seen, analyser, names, say) if set(names) & set(DESIGNS) else []
    renal = [one for one in seen if one.result.algorithms and set(names) & set(KIDNEY_MODELS)]
    kidneys = [example for one in renal if _teaches(one.image, RENAL_CYST) for example in one.kidneys(analyser)]
    trained: dict[str, Bundle] = {}
    for name in dict.fromkeys(names):
        if name == CLINICAL:
            rows = patient_rows(seen)
            trained[name] = train_trees(
                np.array([row[2] for row in rows]), np.array([row[1] for row in rows]), run.seed
            )
        else:
            trained[name] = train_on_masses(name, masses, run) if name in DESIGNS else KIDNEY_MODELS[name](kidneys, run)
    for name, bundle in _calibrated(trained, site, labs, run, settings).items():
        _save(bundle, run.checkpoints.parent / name, [image for image in images if _teaches(image, name)])


def _teaches(image: Labelled, name: str) -> bool:
    return bool(image.terms & {HEALTHY, *KIDNEY_CLASSES}) if name in KIDNEY_MODELS else image.malignant is not None


def _masses(seen: Sequence[Seen], analyser: Analyser, names: Sequence[str], say: Callable[[str], None]) -> list[Mass]:
    """The networks learn from the outlines that they will be served with, so a mass that is missed teaches nothing."""
    with_clips = any(DESIGNS[name][0].frames > 1 for name in names if name in DESIGNS)
    masses = []
    for one in (one for one in seen if one.image.malignant is not None):
        if found := one.mass():
            subject = read_subject(one.image.path, found, analyser, with_clips)
            masses.append(Mass(subject, one.factors, bool(one.image.malignant), one.image.subtype))
        else:
            say(f"{one.image.name}: left out. {one.result.reason or 'The models in use miss its mass.'}")
    return masses


def _calibrated(
    trained: dict[str, Bundle], site: Site, labs: Matcher, run: Run, settings: Settings
) -> dict[str, Bundle]:
    gated = {name: bundle for name, bundle in trained.items() if name in (*MALIGNANCY_MODELS, *KIDNEY_MODELS)}
    if not gated:
        return trained
    images = [image for image in site.of("val") if any(_teaches(image, name) for name in gated)]
    analyser = load_analyser(settings, {**run.bundles, **gated})
    cases = [one.case() for one in analysed(images, analyser, settings.limits, labs, "Analysing the val split")]
    for name, bundle in gated.items():
        if name in KIDNEY_MODELS:
            if not (healthy := [case for case in cases if case.example.healthy and case.of(KIDNEY)]):
                raise ModelError(f"{name} needs healthy kidneys in the val split, to set its threshold on.")
            gated[name] = above_false_lesions(bundle, healthy)
        else:
            rows = malignancy_rows(cases, MALIGNANCY_MODELS[name])
            if len({row[1] for row in rows}) < 2:
                raise ModelError(f"{name} needs malignant and benign masses in the val split, to set its threshold on.")
            gated[name] = bundle.with_settings({"suspicious": youden(rows)})
    return trained | gated


def _save(bundle: Bundle, folder: Path, images: Sequence[Labelled]) -> None:
    bundle.save(folder)
    patients = len({image.patient for image in images})
    (folder / EVALUATION).unlink(missing_ok=True)
    (folder / CARD).parent.mkdir(exist_ok=True)
    (folder / CARD).write_text(
        f"# {bundle.metadata.name}\n\n{bundle.metadata.description}\n\nTrained by this site on its own labels, from a"
        f" train split of {len(images)} images of {patients} patients. It is tested on the site's data alone.\n",
        encoding="utf-8",
    )
    (folder / LICENCE).write_text(TERMS, encoding="utf-8")
