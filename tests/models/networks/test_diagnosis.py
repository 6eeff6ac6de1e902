import numpy as np
import pytest
import torch
from pydantic import ValidationError
from torch.utils.data import default_collate

from models.bundle import Inference
from models.data.example import Example, Organ
from models.masks import fill
from models.networks.diagnosis import aggregate, detect, region_probabilities
from models.networks.spec import CLASSES, LOCAL_CLASSES, REGION_MAPS, DiagnosisSpec, NetworkSpec
from models.networks.weights import build_network
from models.training.recipes.hydronephrosis import loss, sample

SQUARE = np.array([[0, 0], [1, 0], [1, 1], [0, 1]], float)


def spec(classes=CLASSES, **changes):
    small = {"backbone": "resnet18", "depth": 2, "input_size": (32, 32), "maps": REGION_MAPS, "scores": CLASSES}
    return NetworkSpec(**small | changes, width=16, diagnosis=DiagnosisSpec(classes=classes))


@pytest.mark.parametrize(
    ("rule", "expected"),
    [
        ("max", 0.2),
        ("mean", 0.15),
        ("log_sum_exp", np.log(np.exp(0.2) + np.exp(0.1))),
        ("log_mean_exp", np.log((np.exp(0.2) + np.exp(0.1)) / 2)),
        ("area", 0.125),
    ],
)
def test_each_rule_aggregates_the_boxes_and_gives_0_without_one(rule, expected):
    scores, areas = torch.tensor([[0.2, 0.1, 0], [0, 0, 0], [0.99, 0.99, 0.99]]), torch.tensor([[1.0, 3, 5]] * 3)
    some, none, sure = aggregate(scores, areas, rule).tolist()
    assert (some, none) == pytest.approx((expected, 0))
    assert 0.98 < sure <= 1


def test_the_region_branch_calls_healthy_what_has_no_region_and_knows_no_global_class():
    [probabilities] = region_probabilities(torch.tensor([[0.8, 0, 0.4, 0]])).tolist()
    assert probabilities == pytest.approx([0.7, 0.8, 0, 0.4, 0, 0, 0])


def test_boxes_that_overlap_a_surer_one_of_their_class_are_dropped():
    maps = torch.zeros(1, len(REGION_MAPS), 32, 32)
    maps[:, :4] = -9
    maps[0, 0, 8, 8], maps[0, 0, 8, 10], maps[0, 0, 24, 24], maps[0, 1, 8, 10] = 3, 2, 1, 2
    scores, areas = detect(maps)
    assert [torch.logit(row[row > 0]).round().tolist() for row in scores[0]] == [[3, 1], [2], [], []]
    assert areas[0, 0, 0] == pytest.approx(1 / 16)


def test_both_fusions_start_as_the_mean_and_untrained_classes_sway_nothing():
    torch.manual_seed(0)
    network, image = build_network(spec(("hydronephrosis",))).eval(), torch.randn(1, 1, 32, 32)
    index = CLASSES.index("hydronephrosis")
    before = {name: value[0, index].sigmoid() for name, value in network(image).items() if value.ndim == 2}
    for fusion in ("category", "attention"):
        assert before[fusion].item() == pytest.approx((before["image"] + before["region"]).item() / 2, abs=0.01)
    network.scores.bias.data[:index] += 5
    network.maps.bias.data[:2] += 5
    assert network(image)["attention"][0, index].sigmoid() == before["attention"]


def constructed(name, rng):
    """A local class is a square in its own place and grey, and a global one is stripes in its own direction."""
    pixels, regions = rng.normal(120, 4, (64, 64)), ()
    if name in LOCAL_CLASSES:
        index = LOCAL_CLASSES.index(name)
        regions = (SQUARE * 18 + (23, 8 + 30 * (index // 2)),)
        pixels[fill(regions, pixels.shape)] = 220 * (index % 2) + 10
    elif name != "healthy":
        stripes = 60 * np.sin(np.arange(64) / 2)
        pixels += stripes if name == CLASSES[-1] else stripes[:, None]
    grey, whole, diagnoses = pixels.astype(np.uint8), SQUARE * 64, {} if name == "healthy" else {name: regions}
    return Example(
        "", "", "", lambda: grey, whole, kidney=Organ(True, whole), diagnoses=diagnoses, healthy=not diagnoses
    )


def test_every_class_can_be_learnt():
    torch.manual_seed(0)
    rng, inference = np.random.default_rng(0), Inference(network=spec(), settings={"margin": 0})
    network = build_network(inference.network)
    optimiser = torch.optim.Adam(network.parameters(), 4e-3)

    def batch(names):
        return default_collate([sample(constructed(name, rng), inference, rng) for name in names])

    for _ in range(70):
        drawn = batch(CLASSES)
        optimiser.zero_grad()
        loss(network(drawn["image"]), drawn).backward()
        optimiser.step()
    outputs = network(batch(CLASSES * 4)["image"])
    for fusion in ("image", "category", "attention"):
        by_truth = outputs[fusion].unflatten(0, (4, -1)).mean(0)
        assert by_truth.argmax(0).tolist() == list(range(len(CLASSES))), fusion


@pytest.mark.parametrize("fault", [{"classes": ("stone",)}, {"maps": ("hydronephrosis",)}])
def test_a_bundle_that_names_other_classes_or_maps_is_refused(fault):
    with pytest.raises(ValidationError, match="a diagnosis"):
        spec(**fault)
