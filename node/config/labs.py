"""The `[labs]` section of the configuration."""

from typing import Annotated, Literal

from pydantic import AfterValidator, Field

from models.findings import LABS
from node.config.values import Host, Hosts, Port, Section, Several


def _test(name: str) -> str:
    if name.lower() not in LABS:
        raise ValueError(f"must be one of {', '.join(LABS)}")
    return name.lower()


class LabSettings(Section):
    port: Port | None = None
    """Where HL7 is received. Without it nothing listens."""
    host: Host = "127.0.0.1"
    senders: Several[Hosts] = ()
    """With none listed, this machine alone."""
    encoding: Literal["utf-8", "latin-1"] = "utf-8"
    codes: dict[str, Annotated[str, AfterValidator(_test)]] = Field(default_factory=dict)
    """The laboratory's own codes, where it sends no LOINC."""
    default_issuer: str = ""
    """Stands in for the issuer of a patient ID, in a result or an image, that names none."""
    max_age_days: int = Field(default=30, ge=0, le=3650)
    keep_days: int = Field(default=400, ge=1, le=36_500)
