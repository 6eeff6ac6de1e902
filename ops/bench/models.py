"""Pixels to findings, beside the liver paper's backbones and beside the shipped networks in eager float32."""

from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path
from statistics import median

import numpy as np
import torch
from monai.networks.nets import DenseNet121, resnet50

from models.analyser import Analyser
from models.bundle import read_bundles
from models.findings import LIVER_MASS, RENAL_CYST, Finding
from models.pane import Pane
from models.runtime.devices import choose_device
from models.runtime.eager import in_torch
from ops.bench.frames import image_sets, panes_of
from ops.bench.rows import Row
from ops.bench.run import Bench, median_seconds, seconds

LENGTH_TOLERANCE = 0.01
EAGER = "eager float32"


def measure(bench: Bench, _folder: Path) -> Iterator[Row]:
    """Times are medians over the frames on which the mass, or a cyst, is found."""
    device, frames = choose_device(bench.settings.models.device).type, bench.frames
    served, eager = bench.analyser, Analyser.of(read_bundles(), partial(in_torch, device=device))
    for what, kind, pile in (
        ("Liver frame with a mass", LIVER_MASS, frames.masses),
        ("Kidney frame with a cyst", RENAL_CYST, frames.cysts),
    ):
        panes = [pane for pane in panes_of(pile) if any(one.kind == kind for one in served.analyse([pane])[0])]
        if not panes:
            yield Row(what, note="the models found none")
            continue
        ours, theirs = (_frame_seconds(each, panes) for each in (served, eager))
        if kind == LIVER_MASS:
            yield Row(what, ours, "paper's backbones", _paper_backbones(device, bench.size(5, 1)), faster=20)
        yield Row(what, ours, EAGER, theirs, faster=3)

    val = image_sets(bench.data, "val", bench.size(80, 1)) if bench.data else frames
    panes = panes_of([*val.livers, *val.masses, *val.kidneys, *val.cysts])
    agreed = sum(agree(served.analyse([pane])[0], eager.analyse([pane])[0]) for pane in panes)
    yield Row(
        f"Of {len(panes)} frames, those that agree with {EAGER}", 100 * agreed / len(panes), unit="%", at_least=99
    )


def _frame_seconds(analyser: Analyser, panes: Sequence[Pane]) -> float:
    """Every frame is seen once beforehand, since torch prepares its kernels for each new size of batch."""
    calls = [partial(analyser.analyse, [pane]) for pane in panes]
    for call in calls:
        call()
    return median(map(seconds, calls))


def agree(one: Sequence[Finding], other: Sequence[Finding]) -> bool:
    """The same kinds of finding with the same assessments, and every caliper as long to within 1%."""

    def reported(findings: Sequence[Finding]) -> list[tuple[str, list[float], str]]:
        return sorted((f.kind, [caliper.mm or 0 for caliper in f.calipers], f.assessment or "") for f in findings)

    return len(one) == len(other) and all(
        (kind, len(mm), assessment) == (its_kind, len(its_mm), its_assessment)
        and np.allclose(mm, its_mm, rtol=LENGTH_TOLERANCE, atol=0)
        for (kind, mm, assessment), (its_kind, its_mm, its_assessment) in zip(
            reported(one), reported(other), strict=True
        )
    )


def _paper_backbones(device: str, rounds: int) -> float:
    """ResNet-50 at 128, 256 and 512 px and DenseNet-121 twice at 512, with no decoders and nothing between them."""
    resnet = resnet50(spatial_dims=2, conv1_t_stride=2, bias_downsample=False).to(device).eval()
    densenet = DenseNet121(spatial_dims=2, in_channels=3, out_channels=2).to(device).eval()
    passes = [(resnet, 128), (resnet, 256), (resnet, 512), (densenet, 512), (densenet, 512)]
    inputs = [(network, torch.rand(1, 3, side, side, device=device)) for network, side in passes]
    with torch.inference_mode():
        return median_seconds([lambda: [network(image).cpu() for network, image in inputs]] * rounds)
