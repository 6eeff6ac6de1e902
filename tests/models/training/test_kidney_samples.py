"""What the two kidney recipes teach from."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from torch.utils.data import default_collate

from models.data.crops import crop_window, read_crops, set_into
from models.data.example import Example
from models.data.sets import KIDNEY_NORMAL, read_set
from models.findings import HYDRONEPHROSIS
from models.masks import fill
from models.networks.weights import build_network
from models.simulation.shapes import Oval
from models.stages.dark_spots import dark_spots
from models.stages.landmarks import peak
from models.training.dilation import with_graft
from models.training.recipes.renal_cyst import RECIPE, loss, sample
from tests.support.needs import real_data

FRAME = np.array([[0, 0], [200, 0], [200, 200], [0, 200]], float)


def measured_cyst(rng):
    cyst = Oval(100, 100, 70, 40, rng.uniform(-0.6, 0.6))
    pixels = np.where(fill([cyst.ring()], (200, 200)), 15, rng.normal(130, 10, (200, 200))).astype(np.uint8)
    return Example("", "", "", lambda: pixels, FRAME, cyst_calipers=(cyst.ring(2),))


def test_calipers_can_be_learnt_from_pairs_alone():
    torch.manual_seed(0)
    rng = np.random.default_rng(0)
    spec = RECIPE.inference.network.model_copy(update={"input_size": (48, 48), "depth": 2, "width": 32})
    inference, network = RECIPE.inference.model_copy(update={"network": spec}), build_network(spec)
    optimiser = torch.optim.Adam(network.parameters(), 8e-3)

    def batch(count):
        cysts = [measured_cyst(rng) for _ in range(count)]
        return default_collate([sample(cyst, cyst.cyst_calipers[0], inference, rng) for cyst in cysts])

    for _ in range(70):
        drawn = batch(4)
        optimiser.zero_grad()
        loss(network(drawn["image"]), drawn).backward()
        optimiser.step()
    unseen = batch(12)
    found, true = (
        np.array([peak(heat) for heat in maps[:, 1:].flatten(0, 1).detach().numpy()])
        for maps in (network(unseen["image"])["maps"].sigmoid(), unseen["maps"])
    )
    assert np.median(np.linalg.norm(found - true, axis=1)) < 0.6  # cells, of which the cyst spans 8


def test_the_left_end_is_the_first_whichever_way_the_crop_is_flipped():
    for seed in range(6):
        rng = np.random.default_rng(seed)
        cyst = measured_cyst(rng)
        _, left, right = sample(cyst, cyst.cyst_calipers[0], RECIPE.inference, rng)["maps"]
        assert peak(left)[0] < peak(right)[0]


def test_a_round_dark_place_is_a_harder_negative_than_a_shadow():
    pixels = measured_cyst(np.random.default_rng(0)).read()
    pixels[:, 165:] = 0
    spot, *_ = dark_spots(pixels, FRAME, np.geomspace(8, 120, 8))
    assert (spot.x, spot.y) == pytest.approx((100, 100), abs=12)
    assert 30 < spot.diameter < 90


def test_the_fluids_label_follows_it_into_a_padded_crop_an_inset_and_a_graft():
    crops = read_crops(real_data(), "train")
    host = next(one for one in read_set(real_data(), KIDNEY_NORMAL, "train") if one.grade == "good")
    crop, normal = (next(crop for crop in crops if crop.hydronephrosis is wanted) for wanted in (True, False))
    rng, truth = np.random.default_rng(0), fill(crop.fluid(), (224, 224))
    for made in (crop.example(), replace(set_into(host, crop), kidney=host.kidney), with_graft(host, crop, crop, rng)):
        assert (crop_window(made).mask(made.diagnoses[HYDRONEPHROSIS]) != truth).sum() < 0.02 * truth.sum()
    assert normal.example().diagnoses == with_graft(host, normal, crop, rng).diagnoses == {}
