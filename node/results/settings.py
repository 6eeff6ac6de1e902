"""The `[results]` section of the configuration."""

import re
from typing import Annotated

from pydantic import AfterValidator, BaseModel, ConfigDict, Field

MAX_UID_ROOT = 39
"""A UID holds 64 characters, and 24 random digits make a collision unthinkable."""


def _uid_root(text: str) -> str:
    root = text.rstrip(".")
    if not re.fullmatch(r"[12](\.(0|[1-9][0-9]*))+", root) or len(root) > MAX_UID_ROOT:
        raise ValueError(f"must be a UID root of at most {MAX_UID_ROOT} characters, such as 2.25 or 1.2.826.0.1.99")
    return root


def _one_line(text: str) -> str:
    if "\\" in text or not text.isprintable():
        raise ValueError("must be one line with no backslash, since DICOM reads that as a separator")
    return text


SeriesNumber = Annotated[int, Field(ge=1, le=999_999_999)]
# A Series Description holds 64 characters. The rest is for the source series, the clip and the version.
Description = Annotated[str, Field(min_length=1, max_length=32), AfterValidator(_one_line)]


class ResultSettings(BaseModel):
    """How result objects are numbered and named. SEG series of each kind count up from their number."""

    model_config = ConfigDict(frozen=True, extra="forbid", str_strip_whitespace=True, coerce_numbers_to_str=True)

    uid_root: Annotated[str, AfterValidator(_uid_root)] = "2.25"
    institution: Annotated[str, Field(max_length=64), AfterValidator(_one_line)] = ""
    sr_series_number: SeriesNumber = 900
    sr_description: Description = "AI measurements"
    key_image_series_number: SeriesNumber = 901
    key_image_description: Description = "AI key images"
    lesion_seg_series_number: SeriesNumber = 910
    lesion_seg_description: Description = "AI lesions"
    organ_seg_series_number: SeriesNumber = 950
    organ_seg_description: Description = "AI organs"
