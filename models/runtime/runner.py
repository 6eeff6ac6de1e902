"""A bundle that is ready to run, taking and giving plain arrays."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace

from models.arrays import Image
from models.bundle import Bundle
from models.findings import Algorithm
from models.networks.spec import NetworkSpec

Outputs = dict[str, Image]
"""A network's outputs for one input, as logits."""
Forward = Callable[[Sequence[Image]], list[Outputs]]
Runtime = Callable[[Bundle], Forward]


@dataclass(frozen=True)
class Runner:
    algorithm: Algorithm
    spec: NetworkSpec
    settings: dict[str, float]
    forward: Forward

    @classmethod
    def of(cls, bundle: Bundle, runtime: Runtime) -> "Runner":
        return cls(bundle.algorithm, bundle.network, bundle.inference.settings, runtime(bundle))

    def limited_to(self, kinds: Collection[str]) -> "Runner":
        kept = tuple(kind for kind in self.algorithm.kinds if kind in kinds)
        return replace(self, algorithm=replace(self.algorithm, kinds=kept))
