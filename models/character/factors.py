"""Clinical factors as the models take them: an array in the order of `FACTORS`, with NaN for what is missing."""

from collections.abc import Iterable

import numpy as np
from numpy.random import Generator

from models.arrays import Image
from models.findings import FACTORS, LABS, Factor

_SCALES = {
    "age": (50, 0.3),
    "sex": (0.4, 0.35),
    "afp": (5, 2),
    "cea": (2.5, 1.2),
    "alb": (42, 0.15),
    "ggt": (35, 0.9),
    "ast": (28, 0.7),
    "alt": (28, 0.7),
    "alp": (80, 0.5),
    "tbil": (12, 0.6),
    "dbil": (4, 0.7),
    "hbsag": (0.4, 0.35),
}
"""A usual value, and the spread of log(1 + value). They only bring the factors to a like size for a network."""
_USUAL, _SPREAD = np.array([_SCALES[name] for name in FACTORS]).T
_IS_LAB = np.array([name in LABS for name in FACTORS])


def as_array(factors: Iterable[Factor]) -> Image:
    known = {factor.name: factor.value for factor in factors}
    return np.array([known.get(name) for name in FACTORS], float)


def has_labs(values: Image) -> bool:
    return bool((~np.isnan(values) & _IS_LAB).any())


def encoded(values: Image) -> Image:
    """Each factor's distance from the usual, and then whether it is known."""
    distances = np.clip((np.log1p(values) - np.log1p(_USUAL)) / _SPREAD, -5, 5)
    return np.concatenate([np.nan_to_num(distances), ~np.isnan(values)])


def thinned(values: Image, rng: Generator) -> Image:
    """Some hidden at random, so that a model copes with gaps and learns less from which tests were ordered."""
    return np.where(rng.random(values.shape) < 0.15, np.nan, values)
