"""What a bundle says about its network."""

from typing import Literal, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

from models.findings import HYDRONEPHROSIS

HEALTHY = "healthy"
LOCAL_CLASSES = ("cyst", "pyramid", HYDRONEPHROSIS, "other_lesion")
CLASSES = (HEALTHY, *LOCAL_CLASSES, "poor_differentiation", "hyperechoic_cortex")
"""URI-CADS's classes. The local ones have regions, and the last two are of the whole kidney."""
REGION_MAPS = (*LOCAL_CLASSES, "box_x", "box_y", "box_width", "box_height")

Aggregation = Literal["max", "mean", "log_sum_exp", "log_mean_exp", "area"]
Fusion = Literal["image", "region", "category", "attention"]


class Schema(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")


class DiagnosisSpec(Schema):
    """`classes` are those that the weights were trained for. `fusion` is the output that is served."""

    classes: tuple[str, ...]
    aggregation: Aggregation = "max"
    fusion: Fusion = "attention"


class CharacterSpec(Schema):
    """How many frames of a mass the network sees at once, and whether it is given the clinical factors."""

    frames: int = Field(default=1, ge=1, le=64)
    factors: bool = False


class NetworkSpec(Schema):
    """`depth` is how much of the backbone is kept: stages of a ResNet, or blocks of a transformer."""

    type: Literal["pyramid"] = "pyramid"
    backbone: Literal["resnet10", "resnet18", "resnet50", "dinov2-small"]
    depth: int = Field(ge=2, le=12)
    input_size: tuple[int, int]
    input_channels: int = 1
    maps: tuple[str, ...]
    scores: tuple[str, ...] = ()
    width: int = 64
    diagnosis: DiagnosisSpec | None = None
    character: CharacterSpec | None = None

    @model_validator(mode="after")
    def _has_the_outputs_for_a_diagnosis(self) -> Self:
        if self.diagnosis and (self.maps, self.scores) != (REGION_MAPS, CLASSES):
            raise ValueError(f"a diagnosis needs the maps {REGION_MAPS} and the scores {CLASSES}")
        if self.diagnosis and not set(self.diagnosis.classes) <= set(CLASSES):
            raise ValueError(f"a diagnosis's classes must be among {CLASSES}")
        return self

    @model_validator(mode="after")
    def _has_the_planes_for_its_frames(self) -> Self:
        if self.character and self.input_channels != 2 * self.character.frames + 1:
            raise ValueError("a character needs two input channels a frame, and one more")
        return self
