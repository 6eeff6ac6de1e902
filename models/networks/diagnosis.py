"""URI-CADS: an image branch, a region branch, and the fusion of the two into one probability a class."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from models.networks.pyramid import Pyramid
from models.networks.spec import CLASSES, LOCAL_CLASSES, Aggregation, DiagnosisSpec, NetworkSpec

MOST_BOXES = 12
LEAST_SCORE = 0.05
MOST_OVERLAP = 0.3
EPS = 1e-3


class Diagnoser(Pyramid):
    """The pyramid's scores are the image branch, and its maps the region branch. Both fusions are trained.

    `image`, `region`, `category` and `attention` each give a logit for every class of `CLASSES`.
    """

    def __init__(self, spec: NetworkSpec, diagnosis: DiagnosisSpec) -> None:
        super().__init__(spec)
        self.aggregation = diagnosis.aggregation
        self.category = nn.Parameter(torch.zeros(len(CLASSES)))
        self.attention = nn.Linear(len(CLASSES) + 1 + len(LOCAL_CLASSES), 2 * len(CLASSES))
        nn.init.normal_(self.attention.weight, std=0.01)
        nn.init.ones_(self.attention.bias)
        self.trained = nn.Buffer(torch.tensor([float(name in diagnosis.classes) for name in CLASSES]), persistent=False)

    def forward(self, crop: Tensor) -> dict[str, Tensor]:
        outputs = super().forward(crop)
        maps, logits = outputs["maps"].float(), outputs["scores"].float()
        with torch.autocast(crop.device.type, enabled=False):
            scores, areas = detect(maps)
            # An untrained class's outputs are noise, which must not sway the trained ones.
            local = aggregate(scores, areas, self.aggregation) * self.trained[1 : 1 + len(LOCAL_CLASSES)]
            whole, region = logits.sigmoid() * self.trained, region_probabilities(local)
            return {
                "maps": maps,
                "box_scores": scores,
                "box_areas": areas,
                "image": logits,
                "region": _logit(region),
                "category": _logit(torch.lerp(region, whole, self.category.sigmoid())),
                "attention": _logit(self._attend(whole, region)),
            }

    def _attend(self, whole: Tensor, region: Tensor) -> Tensor:
        both = torch.cat([whole, region[:, : 1 + len(LOCAL_CLASSES)]], dim=1)
        weights: Tensor = self.attention(both).relu() + EPS
        a, b = weights.chunk(2, dim=1)
        return (a * whole + b * region) / (a + b)


def detect(maps: Tensor) -> tuple[Tensor, Tensor]:
    """The scores and areas of each local class's boxes, as (batch, class, `MOST_BOXES`). An empty place scores 0.

    Each peak of a class's map proposes the box that its cell sees, and a box that overlaps a surer one is dropped.
    """
    logits, shapes = maps[:, : len(LOCAL_CLASSES)], maps[:, len(LOCAL_CLASSES) :].detach()
    rows, columns = logits.shape[2:]
    peaks = logits >= functional.max_pool2d(logits, 3, stride=1, padding=1)
    scores, cells = (logits.sigmoid() * peaks).flatten(2).topk(MOST_BOXES)

    y, x = torch.meshgrid(*((torch.arange(n, device=maps.device) + 0.5) / n for n in (rows, columns)), indexing="ij")
    centres, halves = torch.stack([x, y]) + shapes[:, :2], shapes[:, 2:].clamp(max=2).exp() / 8
    corners = torch.cat([centres - halves, centres + halves], dim=1).flatten(2)
    chosen = corners.gather(2, cells.flatten(1)[:, None].expand(-1, 4, -1)).unflatten(2, (-1, MOST_BOXES))
    low, high = chosen[:, :2], chosen[:, 2:]
    areas = (high - low).prod(dim=1)
    spans = torch.minimum(high[..., None], high[..., None, :]) - torch.maximum(low[..., None], low[..., None, :])
    shared = spans.relu().prod(dim=1)
    overlap = (shared / (areas[..., None] + areas[..., None, :] - shared)).triu(1).amax(dim=2)
    return scores * ((scores > LEAST_SCORE) & (overlap < MOST_OVERLAP)), areas


def aggregate(scores: Tensor, areas: Tensor, rule: Aggregation) -> Tensor:
    """One probability from the boxes along the last axis, and 0 where there is none."""
    kept = (scores > 0).float()
    count = kept.sum(-1).clamp(min=1)
    match rule:
        case "max":
            return scores.amax(-1)
        case "mean":
            return scores.sum(-1) / count
        case "log_sum_exp":
            return (scores.exp() * kept).sum(-1).clamp(min=1).log().clamp(max=1)
        case "log_mean_exp":
            return ((scores.exp() * kept).sum(-1) / count).clamp(min=1).log()
        case "area":
            return (scores * areas).sum(-1) / (areas * kept).sum(-1).clamp(min=1e-6)


def region_probabilities(local: Tensor) -> Tensor:
    """The local classes' probabilities, with healthy before them and 0 for the global classes after."""
    seen = torch.cat([1 - local.mean(dim=1, keepdim=True), local], dim=1)
    return functional.pad(seen, (0, len(CLASSES) - 1 - len(LOCAL_CLASSES)))


def _logit(probability: Tensor) -> Tensor:
    return (probability + 1e-4).log() - (1 - probability + 1e-4).log()
