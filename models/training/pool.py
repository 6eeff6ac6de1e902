"""The train split of every set, real and simulated, as the piles that samplers draw from."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import TypeVar

import cv2
import numpy as np
from numpy.random import Generator

from models.data.crops import read_crops, set_into
from models.data.example import Example, Organ, outlined
from models.data.sets import ABDOMEN_HEALTHY, KIDNEY_NORMAL, LIVER_AUL, OTHER_ANATOMY, read_set
from models.masks import fill
from models.phantom import kidney_phantom, liver_phantom
from models.simulation.air import probe_in_air
from models.simulation.cysts import add_cysts
from models.simulation.elsewhere import scan_of_elsewhere
from models.training.pasting import with_pasted

Item = TypeVar("Item")
Draw = Callable[[Generator], Example]

PHANTOM_SEEDS = range(10_000, 10_240)  # the demo's seeds are far below these


def pick(items: Sequence[Item], rng: Generator) -> Item:
    return items[int(rng.integers(len(items)))]


def mixture(shares: Mapping[Draw, float]) -> Draw:
    draws, weights = list(shares), np.array(list(shares.values()))
    return lambda rng: draws[rng.choice(len(draws), p=weights / weights.sum())](rng)


class Pool:
    """Each method draws one example."""

    def __init__(self, data: Path) -> None:
        self.livers = [one for one in read_set(data, LIVER_AUL, "train") if one.scan is not None]
        self.kidneys = [one for one in read_set(data, KIDNEY_NORMAL, "train") if one.healthy]
        self.abdomens = read_set(data, ABDOMEN_HEALTHY, "train")
        self.others = read_set(data, OTHER_ANATOMY, "train")
        self.crops = read_crops(data, "train")
        self.masses = [one for one in self.livers if one.masses]
        self.benign = [one for one in self.masses if not one.malignant]
        self.healthy_livers = [one for one in self.livers + self.abdomens if one.healthy and _has(one.liver)]
        self.outlined_kidneys = [one for one in self.kidneys + self.abdomens if _has(one.kidney)]

    def liver(self, rng: Generator) -> Example:
        return pick(self.livers, rng)

    def mass(self, rng: Generator) -> Example:
        return pick(self.masses, rng)

    def benign_mass(self, rng: Generator) -> Example:
        return pick(self.benign, rng)

    def healthy_liver(self, rng: Generator) -> Example:
        host = pick(self.healthy_livers, rng)
        return with_pasted(host, pick(self.healthy_livers, rng), rng) if rng.random() < 0.3 else host

    def pasted_mass(self, rng: Generator) -> Example:
        host = pick(self.healthy_livers if rng.random() < 0.7 else self.masses, rng)
        return with_pasted(host, self.mass(rng), rng)

    def kidney(self, rng: Generator) -> Example:
        return pick(self.kidneys, rng)

    def outlined_kidney(self, rng: Generator) -> Example:
        return pick(self.outlined_kidneys, rng)

    def kidney_with_cysts(self, rng: Generator) -> Example:
        return with_cysts(self.outlined_kidney(rng), rng)

    def inset_kidney(self, rng: Generator) -> Example:
        return set_into(self.outlined_kidney(rng), pick(self.crops, rng))

    def abdomen(self, rng: Generator) -> Example:
        return pick(self.abdomens, rng)

    def other_anatomy(self, rng: Generator) -> Example:
        """Half are cut to an abdominal fan, so that the shape of the scan isn't what marks them."""
        other = pick(self.others, rng)
        if rng.random() < 0.5:
            return other
        fan = self.liver(rng)
        shape = fan.read().shape
        pixels = cv2.resize(other.read(), shape[::-1]) * fill([fan.scan_outline()], shape)
        return replace(other, read=lambda: pixels, scan=fan.scan)

    def air(self, rng: Generator) -> Example:
        pixels, scan = probe_in_air(rng)
        return Example("air", "", "", lambda: pixels, scan)

    def elsewhere(self, rng: Generator) -> Example:
        pixels, scan = scan_of_elsewhere(rng)
        return Example("elsewhere", "", "", lambda: pixels, scan)

    def phantom(self, rng: Generator) -> Example:
        return _phantom(pick(PHANTOM_SEEDS, rng))

    def phantom_kidney(self, rng: Generator) -> Example:
        return _phantom(pick([seed for seed in PHANTOM_SEEDS if seed % 3 == 0], rng))


def with_cysts(example: Example, rng: Generator) -> Example:
    """An example that has a kidney outline, with one to three simulated cysts."""
    count = int(rng.choice([1, 2, 3], p=[0.6, 0.3, 0.1]))
    pixels, cysts = add_cysts(example.read(), np.asarray(example.kidney.outline), example.scan_outline(), rng, count)
    return replace(example, read=lambda: pixels, scan=example.scan_outline(), cysts=tuple(cysts), healthy=not cysts)


def _has(organ: Organ) -> bool:
    return organ.outline is not None


@cache
def _phantom(seed: int) -> Example:
    rng = np.random.default_rng(seed)
    if seed % 3 == 0:
        made = kidney_phantom(seed, rng.uniform(90, 120), tuple(rng.uniform(8, 28, rng.integers(3))))
    else:
        long = rng.uniform(14, 55)
        made = liver_phantom(seed, (long, long * rng.uniform(0.6, 1)) if rng.random() < 0.7 else None)
    return Example(
        "phantom",
        str(seed),
        str(seed),
        lambda: made.pixels,
        made.scan_outline,
        liver=outlined(made.liver_outline),
        kidney=outlined(made.kidney_outline),
        masses=() if made.mass_outline is None else (made.mass_outline,),
        cysts=made.cyst_outlines,
    )
