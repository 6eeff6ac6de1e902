"""`sononode evaluate --site`."""

from dataclasses import replace

from models.evaluation.figures import Section
from models.evaluation.second_reader import second_reader_section
from models.evaluation.site import factors_section, site_sections
from models.evaluation.trial import Trial
from node.errors import NodeError
from node.images.limits import Limits
from node.labs.matching import Matcher
from ops.site.cases import analysed, patient_rows
from ops.site.folder import Site


def evaluate_site(site: Site, trial: Trial, limits: Limits, labs: Matcher) -> list[Section]:
    """Figures that nothing stands behind are left out."""
    if not (images := site.of(trial.split)):
        raise NodeError(f"No patient in {site.folder} is in the {trial.split} split.")
    seen = analysed(images, trial.analyser, limits, labs, f"Analysing the {trial.split} split")
    cases = [one.case() for one in seen]
    sections = list(site_sections(cases))
    if trees := trial.analyser.trees:
        sections.append(factors_section([(*row[:2], trees.logit(row[2])) for row in patient_rows(seen)]))
    sections.append(second_reader_section([(case, one.image.calls) for case, one in zip(cases, seen, strict=True)]))
    counted = (replace(section, figures=[one for one in section.figures if one.count]) for section in sections)
    return [section for section in counted if section.figures]
