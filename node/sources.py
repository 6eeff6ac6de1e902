"""From the rows of images to what the analysis and the result writers work with, and back."""

from collections.abc import Iterable
from typing import Any

from pydantic import TypeAdapter

from db.tables import Image
from models.findings import ImageResult
from node import routing
from node.config.peers import Route
from node.context import Node
from node.images.errors import UnreadableImage
from node.images.header import read_header
from node.results.objects import SourceImage

_RESULT = TypeAdapter(ImageResult)


def as_stored(result: ImageResult) -> dict[str, Any]:
    return dict(_RESULT.dump_python(result, mode="json"))


def result_of(image: Image) -> ImageResult:
    return _RESULT.validate_python(image.result)


def source_images(node: Node, images: Iterable[Image]) -> list[SourceImage]:
    """Those of the images whose files retention hasn't deleted."""
    return [SourceImage(node.folder / image.path, result_of(image)) for image in images if not image.deleted_at]


def choose_route(node: Node, image: Image) -> Route | None:
    """The route that the image would take if it came now."""
    try:
        header = read_header(node.folder / image.path, routing.ATTRIBUTES.values())
    except (UnreadableImage, FileNotFoundError):
        return None
    return routing.choose(node.settings, routing.facts_of(header, image.calling_ae, image.called_ae))


def route_of(node: Node, image: Image) -> Route | None:
    """The route that it took; or, if that has left the configuration since, the one that it would take."""
    return None if image.route is None else routing.named(node.settings, image.route) or choose_route(node, image)


def routes_of(node: Node, images: Iterable[Image]) -> list[Route]:
    """The routes that have a say in the results of these images. One that only forwards has none."""
    routes = [route_of(node, image) for image in {i.route: i for i in images if not i.deleted_at}.values()]
    return [route for route in routes if route and not routing.skip_reason(route)]
