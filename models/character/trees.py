"""The C-model: gradient-boosted trees on the clinical factors alone, held as plain arrays, and their SHAP values."""

from dataclasses import dataclass
from math import comb
from typing import Self

import numpy as np
from safetensors import SafetensorError
from safetensors.numpy import load

from models.arrays import Image
from models.bundle import Bundle
from models.errors import ModelError
from models.findings import FACTORS, Algorithm

_PATH = ("low", "high", "missing", "share")


@dataclass(frozen=True)
class Trees:
    """The leaves of all the trees, each with its `value`. The logit is the sum over the leaves that a patient reaches.

    The other arrays are leaves by factors, and say what the path to a leaf asks of a factor: to be above `low` and at
    most `high`, or else to be `missing`. `share` is how much of the training set passed those tests.
    """

    algorithm: Algorithm
    value: Image
    low: Image
    high: Image
    missing: Image
    share: Image

    @classmethod
    def of(cls, bundle: Bundle) -> Self:
        fault = ModelError(f"The weights of '{bundle.metadata.name}' aren't trees that sononode trained.")
        try:
            arrays = load(bundle.weights)
        except SafetensorError as error:
            raise fault from error
        leaves = np.size(arrays.get("value", ()))
        wanted = {"value": (leaves,)} | dict.fromkeys(_PATH, (leaves, len(FACTORS)))
        if {name: array.shape for name, array in arrays.items()} != wanted:
            raise fault
        return cls(bundle.algorithm, **arrays)

    def logit(self, factors: Image) -> float:
        return float(self._passes(factors).all(axis=1) @ self.value)

    def shap(self, factors: Image) -> Image:
        """Each factor's exact Shapley value, in logits (path-dependent TreeSHAP). They sum to the logit less its mean.

        A leaf's weight is a product over the factors: of whether one passes if it is revealed, and of `share` if not.
        So the sum over all sets of k revealed factors is the coefficient of t^k in the product of (share + passes t).
        """
        passes, count = self._passes(factors), len(FACTORS)
        weights = [1 / (count * comb(count - 1, size)) for size in range(count)]
        values = []
        for factor in range(count):
            sums = np.eye(1, count).repeat(len(self.value), axis=0)
            for other in np.delete(np.arange(count), factor):
                sums = sums * self.share[:, other, None] + np.roll(sums, 1, axis=1) * passes[:, other, None]
            values.append((sums @ weights * (passes[:, factor] - self.share[:, factor])) @ self.value)
        return np.array(values)

    def _passes(self, factors: Image) -> Image:
        return np.where(np.isnan(factors), self.missing, (factors > self.low) & (factors <= self.high)).astype(float)
