"""Pixels to findings, beside the liver paper's backbones and beside the shipped networks in eager float32."""

import time
from collections.abc import Callable, Sequence
from functools import partial
from statistics import median
from typing import Any

import torch
from monai.networks.nets import DenseNet121, resnet50

from models.analyser import Analyser
from models.bundle import read_bundles
from models.findings import LIVER_MASS, RENAL_CYST, Finding
from models.pane import Pane
from models.runtime.devices import choose_device
from models.runtime.eager import in_torch
from workers.analysis import BATCH

TIMED_FRAMES = 12
LENGTH_TOLERANCE = 0.01


def measure(livers: Sequence[Pane], kidneys: Sequence[Pane], device: str) -> dict[str, Any]:
    """Times are medians over frames on which a mass, or a cyst, is found. Agreement is over all the frames."""
    on = choose_device(device).type
    served, eager = Analyser.load(on), Analyser.of(read_bundles(), partial(in_torch, device=on))
    figures: dict[str, Any] = {"device": on, "threads": torch.get_num_threads(), "paper_ms": _paper_backbones(on)}
    agreed = []
    for name, kind, panes in (("liver", LIVER_MASS, livers), ("kidney", RENAL_CYST, kidneys)):
        found = [served.analyse([pane])[0] for pane in panes]
        agreed += [agree(one, eager.analyse([pane])[0]) for pane, one in zip(panes, found, strict=True)]
        timed = [pane for pane, one in zip(panes, found, strict=True) if kind in {f.kind for f in one}][:TIMED_FRAMES]
        if timed:
            ours, theirs = (_median_ms([partial(each.analyse, [pane]) for pane in timed]) for each in (served, eager))
            batch = timed[:BATCH]
            figures[name] = {
                "served_ms": ours,
                "served_in_batches_ms": round(_median_ms([partial(served.analyse, batch)] * 3) / len(batch), 1),
                "eager_ms": theirs,
                "times_eager": round(theirs / ours, 1),
                "times_paper": round(figures["paper_ms"] / ours, 1),
            }
    return figures | {"frames": len(agreed), "frames_agreeing_with_eager": sum(agreed)}


def agree(one: Sequence[Finding], other: Sequence[Finding]) -> bool:
    """The same kinds of finding, each as long to within 1%."""

    def lengths(findings: Sequence[Finding]) -> list[tuple[str, float]]:
        return sorted((each.kind, each.calipers[0].mm or 0 if each.calipers else 0) for each in findings)

    return len(one) == len(other) and all(
        kind == its_kind and abs(mm - its_mm) <= LENGTH_TOLERANCE * its_mm
        for (kind, mm), (its_kind, its_mm) in zip(lengths(one), lengths(other), strict=True)
    )


def _paper_backbones(device: str) -> float:
    """ResNet-50 at 128, 256 and 512 px and DenseNet-121 twice at 512, with no decoders and nothing between them."""
    resnet = resnet50(spatial_dims=2, conv1_t_stride=2, bias_downsample=False).to(device).eval()
    densenet = DenseNet121(spatial_dims=2, in_channels=3, out_channels=2).to(device).eval()
    passes = [(resnet, 128), (resnet, 256), (resnet, 512), (densenet, 512), (densenet, 512)]
    inputs = [(network, torch.rand(1, 3, side, side, device=device)) for network, side in passes]
    with torch.inference_mode():
        return _median_ms([lambda: [network(image).cpu() for network, image in inputs]] * 5)


def _median_ms(calls: Sequence[Callable[[], object]]) -> float:
    calls[0]()
    times = []
    for call in calls:
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
    return round(1000 * median(times), 1)
