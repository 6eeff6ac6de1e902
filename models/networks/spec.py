"""What a bundle says about its network."""

from typing import Literal

from pydantic import BaseModel, ConfigDict, Field


class Schema(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")


class PyramidSpec(Schema):
    """`depth` is how much of the backbone is kept: stages of a ResNet, or blocks of a transformer."""

    type: Literal["pyramid"] = "pyramid"
    backbone: Literal["resnet18", "resnet50", "dinov2-small"]
    depth: int = Field(ge=2, le=12)
    input_size: tuple[int, int]
    input_channels: int = 1
    maps: tuple[str, ...]
    scores: tuple[str, ...] = ()
    width: int = 64


NetworkSpec = PyramidSpec
