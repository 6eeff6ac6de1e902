"""The last step of an analysis where a site has switched on its own liver models."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from models.character.factors import as_array, has_labs
from models.character.scores import applicable, scored
from models.character.subject import FRAMES_A_SECOND, MOST_FRAMES, Subject, clip_of, outline_on, still_of
from models.findings import FACTORS_SCORE, LIVER, LIVER_MASS, Finding, ImageResult
from models.stages.outlines import sigmoid
from models.tracking import PERSISTENCE
from node.images.header import read_header
from node.images.sampling import steady_frames
from node.labs.matching import Matcher
from workers.panes import read_panes, scan_round

if TYPE_CHECKING:
    from models.analyser import Analyser


def characterised(path: Path, result: ImageResult, analyser: "Analyser", labs: Matcher) -> ImageResult:
    factors = labs.factors(read_header(path))
    values, findings, used = as_array(factors), list(result.findings), False
    networks = [runner.spec.character for runner in analyser.runners.values() if runner.spec.character]
    masses = [index for index, finding in enumerate(findings) if finding.kind == LIVER_MASS]
    for index in masses if networks else ():
        subject = read_subject(path, findings[index], analyser, any(network.frames > 1 for network in networks))
        runners = applicable(analyser.runners, subject, values)
        findings[index] = scored(findings[index], subject, values, runners)
        used |= any(runner.spec.character and runner.spec.character.factors for runner in runners.values())
    if analyser.trees and not masses and has_labs(values) and any(finding.kind == LIVER for finding in findings):
        score = {FACTORS_SCORE: round(float(sigmoid(analyser.trees.logit(values))), 4)}
        findings = [replace(one, scores=one.scores | score) if one.kind == LIVER else one for one in findings]
        shap = analyser.trees.shap(values).round(4).tolist()
        factors, used = tuple(replace(one, shap=value) for one, value in zip(factors, shap, strict=True)), True
    return replace(result, findings=tuple(findings), factors=factors if used else ())


def read_subject(path: Path, mass: Finding, analyser: "Analyser", with_clip: bool) -> Subject:
    """A clip is sampled afresh round the mass's own frame, since the networks have learnt one pace."""
    frames = steady_frames(read_header(path), mass.frame, FRAMES_A_SECOND, MOST_FRAMES) if with_clip else [mass.frame]
    panes = list(read_panes(path, mass.region, frames))
    own = panes[frames.index(mass.frame)]
    scan = scan_round(analyser, own, outline_on(own, mass))
    if len(panes) < PERSISTENCE:
        return Subject(still_of(mass, own, scan))
    return Subject(still_of(mass, own, scan), clip_of(mass, panes, analyser.only([LIVER_MASS]).analyse(panes), scan))
