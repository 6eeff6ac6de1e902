"""Which route an object takes. A rule is only patterns: `*` is any text, `?` one character, and case is ignored."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from fnmatch import fnmatchcase

from pydicom import Dataset

from node.config import Settings
from node.config.peers import CRITERIA, Destination, Route
from node.images.header import text

EVERYTHING = Route(name="default")
"""The route when none is configured."""
ATTRIBUTES = {
    "modality": "Modality",
    "station": "StationName",
    "body_part": "BodyPartExamined",
    "study_description": "StudyDescription",
}
"""The DICOM attribute behind each criterion that isn't an AE title."""
NO_ROUTE = "No route matches it."
NO_MODELS = "Its route runs no model."

Facts = Mapping[str, str]
"""An object's value for each of `CRITERIA`. One that is missing is empty."""


@dataclass(frozen=True)
class Verdict:
    route: Route
    taken: bool
    why: str


def facts_of(header: Dataset, calling_ae: str, called_ae: str) -> Facts:
    facts = {criterion: text(header, keyword) for criterion, keyword in ATTRIBUTES.items()}
    return facts | {"calling_ae": calling_ae, "called_ae": called_ae}


def routes(settings: Settings) -> tuple[Route, ...]:
    return settings.routes or (EVERYTHING,)


def matches(value: str, patterns: Iterable[str]) -> bool:
    return any(fnmatchcase(value.strip().casefold(), pattern.casefold().replace("[", "[[]")) for pattern in patterns)


def _mismatch(route: Route, facts: Facts) -> str | None:
    for criterion in CRITERIA:
        patterns, value = getattr(route, criterion), facts.get(criterion, "")
        if patterns is not None and not matches(value, patterns):
            return f"{criterion} is {value!r}, not {' or '.join(map(repr, patterns)) or 'in the empty list'}"
    return None


def choose(settings: Settings, facts: Facts) -> Route | None:
    """The first route that matches."""
    return next((route for route in routes(settings) if not _mismatch(route, facts)), None)


def explain(settings: Settings, facts: Facts) -> list[Verdict]:
    """Each route in order, with the reason that it is or isn't taken."""
    chosen, verdicts = choose(settings, facts), []
    for route in routes(settings):
        if route is chosen:
            met = [f"{name} is {facts.get(name, '')!r}" for name in CRITERIA if getattr(route, name) is not None]
            verdicts.append(Verdict(route, True, ", ".join(met) or "it has no criteria"))
        else:
            verdicts.append(Verdict(route, False, _mismatch(route, facts) or "an earlier route matches too"))
    return verdicts


def named(settings: Settings, name: str | None) -> Route | None:
    return next((route for route in routes(settings) if route.name == name), None)


def skip_reason(route: Route | None) -> str | None:
    """Why an image on this route is not analysed."""
    return NO_ROUTE if route is None else NO_MODELS if route.models == () else None


def priority(route: Route | None, *, back_fill: bool) -> int:
    """Past studies come after every live one, whatever their routes say."""
    return (route.priority if route else 0) - 1000 * back_fill


def quiet_seconds(settings: Settings, route: Route | None) -> float:
    return settings.study.quiet_seconds if route is None or route.quiet_seconds is None else route.quiet_seconds


def destinations(settings: Settings, taken: Collection[Route]) -> list[Destination]:
    """Where the results of a study go whose images took these routes."""
    return [d for d in settings.destinations if any(r.destinations is None or d.name in r.destinations for r in taken)]


def answers_to(settings: Settings, called_ae: str) -> bool:
    """The node's own title, and each title that a route asks for."""
    titles = (pattern for route in settings.routes for pattern in route.called_ae or ())
    return called_ae.casefold() == settings.dicom.ae_title.casefold() or matches(called_ae, titles)
