"""Marks from COCO JSON as CVAT exports it: polygons, masks, boxes and pairs of keypoints."""

from pathlib import Path

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, NonNegativeInt, ValidationError

from models.arrays import Points
from models.findings import KIDNEY, LIVER
from ops.site.labelled import Labelled
from ops.site.shapes import ellipse_in, painted_rings
from ops.site.terms import LabelFault, Mark, term_of, written_term

_UNSET = "__undefined__"
"""What CVAT writes for an attribute that nobody chose."""


class _Part(BaseModel):
    model_config = ConfigDict(allow_inf_nan=False)


class Picture(_Part):
    id: int
    file_name: str
    width: int
    height: int


class _Category(_Part):
    id: int
    name: str


class _Runs(_Part):
    counts: list[NonNegativeInt] | str


class _Annotation(_Part):
    image_id: int
    category_id: int
    segmentation: list[list[float]] | _Runs = Field(default_factory=list)
    bbox: tuple[float, float, float, float] | None = None
    keypoints: list[float] = Field(default_factory=list)
    attributes: dict[str, object] = Field(default_factory=dict)


class Coco(_Part):
    images: list[Picture]
    categories: list[_Category]
    annotations: list[_Annotation]

    @classmethod
    def read(cls, path: Path) -> "Coco":
        try:
            coco = cls.model_validate_json(path.read_bytes().removeprefix(b"\xef\xbb\xbf"))
        except ValidationError as error:
            fault = error.errors()[0]
            raise LabelFault(f"It isn't COCO JSON, at '{'.'.join(map(str, fault['loc']))}': {fault['msg']}.") from None
        pictures, categories = ({one.id for one in part} for part in (coco.images, coco.categories))
        if len(pictures) < len(coco.images):
            raise LabelFault("Two of its images have one id.")
        if any(one.image_id not in pictures or one.category_id not in categories for one in coco.annotations):
            raise LabelFault("An annotation names an image or a category that it doesn't have.")
        return coco

    def label(self, picture: Picture, image: Labelled) -> None:
        """An attribute `diagnosis` narrows a lesion's category. On an organ it is the image's, with no shape."""
        names = {category.id: category.name for category in self.categories}
        for annotation in (one for one in self.annotations if one.image_id == picture.id):
            category, said = names[annotation.category_id], annotation.attributes.get("diagnosis")
            term = written_term(category if said in (None, "", _UNSET) else str(said))
            if (organ := term_of(category)) in (LIVER, KIDNEY):
                image.written.add(term)
                term = organ
            if not (shapes := _shapes(annotation, picture)):
                raise LabelFault(f"Its {term} has no shape.")
            for points in shapes:
                image.add(Mark(term, points, int(image.frames == 1)))


def _shapes(annotation: _Annotation, picture: Picture) -> list[Points]:
    segmentation = annotation.segmentation
    if annotation.keypoints:
        if len(annotation.keypoints) != 6 or not all(annotation.keypoints[2::3]):
            raise LabelFault("Its keypoints must be one pair of calipers, both placed.")
        return [np.reshape(annotation.keypoints, (2, 3))[:, :2]]
    if isinstance(segmentation, _Runs):
        if isinstance(segmentation.counts, str) or sum(segmentation.counts) != picture.width * picture.height:
            raise LabelFault("A mask is compressed, or isn't of its image's size: export it again as CVAT's COCO 1.0.")
        pixels = np.repeat(np.arange(len(segmentation.counts)) % 2, segmentation.counts)
        return painted_rings(pixels.reshape(picture.width, picture.height).T)
    if any(len(polygon) < 6 or len(polygon) % 2 for polygon in segmentation):
        raise LabelFault("A polygon has fewer than three points, or half a point.")
    if segmentation:
        return [np.reshape(polygon, (-1, 2)) for polygon in segmentation]
    if annotation.attributes.get("rotation"):
        raise LabelFault("A box is rotated: draw a polygon or an upright box.")
    return [ellipse_in(*annotation.bbox)] if annotation.bbox else []
