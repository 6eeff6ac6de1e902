"""LMC-Net, LM-VNet, LMC-VNet and the subtype network, each grown from the still classifier's encoder."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor
from torch.nn import functional

from models.arrays import Image
from models.bundle import Bundle, Inference, Metadata
from models.character.factors import has_labs, thinned
from models.character.subject import WINDOW, Subject, network_input
from models.errors import ModelError
from models.findings import LIVER_CINE, LIVER_CINE_CLINICAL, LIVER_CLINICAL, LIVER_MASS, LIVER_SUBTYPE, SUBTYPE_GROUPS
from models.networks.character import Characteriser
from models.networks.encoders import TransformerEncoder
from models.networks.spec import CharacterSpec, NetworkSpec
from models.networks.weights import load_network
from models.training.loop import Sample, Schedule
from models.training.losses import score_loss
from models.training.pool import pick
from models.training.site.tuning import Run

SETTINGS = ("d_over_l", "depth", "rate", "side")
DESIGNS = {
    LIVER_CLINICAL: (CharacterSpec(factors=True), "Scores a liver mass from one frame and clinical factors (LMC-Net)."),
    LIVER_CINE: (CharacterSpec(frames=WINDOW), "Scores a liver mass from its clip (LM-VNet)."),
    LIVER_CINE_CLINICAL: (
        CharacterSpec(frames=WINDOW, factors=True),
        "Scores a liver mass from its clip and clinical factors (LMC-VNet).",
    ),
    LIVER_SUBTYPE: (CharacterSpec(), "Ranks a liver mass's subtypes, among the malignant and among the benign."),
}
_STILLS = Schedule(steps=1000, batch=16, rate=2e-3, pretrained_rates=(1e-5, 4e-5))
_CLIPS = Schedule(steps=500, batch=4, rate=1e-3)


@dataclass(frozen=True)
class Mass:
    subject: Subject
    factors: Image
    malignant: bool
    subtype: str | None = None


def train_on_masses(name: str, masses: Sequence[Mass], run: Run) -> Bundle:
    """Each class is drawn as often as any other. The subtype network takes clinical factors if there are labs."""
    character, description = DESIGNS[name]
    if name == LIVER_SUBTYPE:
        character, piles = CharacterSpec(factors=any(has_labs(one.factors) for one in masses)), _by_subtype(masses)
    else:
        piles = _by_class(name, masses, character)
    outputs = tuple(piles) if name == LIVER_SUBTYPE else ("malignant",)
    still = run.bundles[LIVER_MASS]
    d_over_l = run.settings.get("d_over_l", still.inference.settings["d_over_l"])
    spec = _spec(still.network, character, outputs, run)

    def draw(rng: Generator) -> Sample:
        label = pick(list(piles), rng)
        mass = pick(piles[label], rng)
        shots = mass.subject.clip if character.frames > 1 else [mass.subject.still]
        start = int(rng.integers(max(len(shots) - character.frames, 0) + 1))
        rivals = SUBTYPE_GROUPS["malignant" if mass.malignant else "benign"] if name == LIVER_SUBTYPE else outputs
        return {
            "image": network_input(shots[start:][: character.frames], thinned(mass.factors, rng), spec, d_over_l, rng),
            "scores": np.array([one == label if one in rivals else np.nan for one in outputs], np.float32),
        }

    torch.manual_seed(run.seed)
    network = Characteriser(spec, character)
    _take_encoder(network, still)
    network.encoder.requires_grad_(character.frames == 1)  # clips are few, and learn on the still features as they are
    settings = {"d_over_l": d_over_l} | ({} if name == LIVER_SUBTYPE else {"suspicious": 0.5})
    return run.tune(
        Metadata(name=name, version="", description=description),
        Inference(network=spec, kinds=(LIVER_MASS,), settings=settings),
        network,
        draw,
        _choice_loss
        if name == LIVER_SUBTYPE
        else lambda outputs, batch: score_loss(outputs["scores"], batch["scores"]),
        _STILLS if character.frames == 1 else _CLIPS,
    )


def _by_class(name: str, masses: Sequence[Mass], character: CharacterSpec) -> dict[str, list[Mass]]:
    usable = [
        one
        for one in masses
        if (character.frames == 1 or one.subject.clip) and (not character.factors or has_labs(one.factors))
    ]
    piles = {label: [one for one in usable if one.malignant == (label == "malignant")] for label in SUBTYPE_GROUPS}
    if not all(piles.values()):
        needs = " in clips" * (character.frames > 1) + " with current lab values" * character.factors
        found = " and ".join(f"{len(pile)} {label}" for label, pile in piles.items())
        raise ModelError(f"{name} needs malignant and benign masses{needs} in the train split, which has {found}.")
    return piles


def _by_subtype(masses: Sequence[Mass]) -> dict[str, list[Mass]]:
    """A subtype with no example, or with no rival in its group, gets no output."""
    piles: dict[str, list[Mass]] = {}
    for names in SUBTYPE_GROUPS.values():
        group = {name: pile for name in names if (pile := [one for one in masses if one.subtype == name])}
        piles |= group if len(group) > 1 else {}
    if not piles:
        raise ModelError(f"{LIVER_SUBTYPE} needs two malignant subtypes, or two benign ones, in the train split.")
    return piles


def _choice_loss(outputs: dict[str, Tensor], batch: dict[str, Tensor]) -> Tensor:
    """A softmax over the subtypes of the mass's own group."""
    logits = outputs["scores"].masked_fill(batch["scores"].isnan(), -1e4)
    return functional.cross_entropy(logits, batch["scores"].nan_to_num().argmax(1))


def _spec(still: NetworkSpec, character: CharacterSpec, outputs: tuple[str, ...], run: Run) -> NetworkSpec:
    side, depth = int(run.settings.get("side", still.input_size[0])), int(run.settings.get("depth", still.depth))
    if not (28 <= side <= 448 and 2 <= depth <= still.depth):
        raise ModelError(f"Set side from 28 to 448 pixels, and depth from 2 to {still.depth}.")
    return NetworkSpec(
        backbone=still.backbone,
        depth=depth,
        input_size=(side, side),
        input_channels=2 * character.frames + 1,
        maps=(),
        scores=outputs,
        width=still.width,
        character=character,
    )


def _take_encoder(network: Characteriser, still: Bundle) -> None:
    """As much of it as the network's depth keeps. A transformer's positions are brought to the network's side."""
    source = load_network(still).get_submodule("encoder")
    state = source.state_dict()
    if isinstance(network.encoder, TransformerEncoder):
        square = state["positions"].transpose(1, 2).unflatten(2, source.grid)
        state["positions"] = functional.interpolate(square, network.encoder.grid, mode="bicubic").flatten(2).mT
    network.encoder.load_state_dict({name: state[name] for name in network.encoder.state_dict()})
