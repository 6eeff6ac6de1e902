"""Who may send, where results go, and the routes between the two."""

from pathlib import Path
from typing import Annotated, Any, Literal, Self
from urllib.parse import urlsplit

from pydantic import Field, SecretStr, model_validator

from node.config.values import AeTitle, Amount, Host, Hosts, Name, Port, Positive, Section, Several, url_of

Kind = Literal["sr", "seg", "key_image"]
Organ = Literal["liver", "kidney"]
CRITERIA = ("calling_ae", "called_ae", "modality", "station", "body_part", "study_description")


class Sender(Section):
    """`host` is an address, a network or a name. An `archive` keeps its own copy of all that it sends."""

    ae_title: AeTitle
    host: Hosts
    archive: bool = False


class Destination(Section):
    """A DICOM peer (`ae_title`, `host` and `port`) or a DICOMweb service (`url`)."""

    name: Name
    ae_title: AeTitle | None = None
    host: Host | None = None
    port: Port | None = None
    url: Annotated[str, url_of("https", "http")] | None = None
    username: str | None = None
    password: SecretStr | None = None
    token: SecretStr | None = None
    tls: bool = False
    ca_file: Path | None = None
    cert_file: Path | None = None
    key_file: Path | None = None
    kinds: Several[Kind] = ("sr", "seg", "key_image")
    commitment: bool = False
    timeout_seconds: Positive = 30

    @model_validator(mode="after")
    def _one_protocol(self) -> Self:
        if self.url:
            if wrong := [key for key in ("ae_title", "host", "port", "commitment") if getattr(self, key)]:
                raise ValueError(f"has a url, so it is DICOMweb and can't have {wrong[0]}")
            if not (urlsplit(self.url).hostname and self.url.isascii()) or " " in self.url:
                raise ValueError("needs a url with a host, and with no space or accented letter")
            if urlsplit(self.url).username:
                raise ValueError("has a login in its url: move it to username and password")
        elif missing := [key for key in ("ae_title", "host", "port") if not getattr(self, key)]:
            raise ValueError(f"needs {' and '.join(missing)}, or a url for DICOMweb")
        elif self.username or self.password or self.token:
            raise ValueError("has a login, which only a DICOMweb url takes")
        encrypted = urlsplit(self.url).scheme == "https" if self.url else self.tls
        if not encrypted and (self.tls or self.ca_file or self.cert_file):
            raise ValueError(
                f"has TLS keys but would send in the clear: {'use https' if self.url else 'set tls = true'}"
            )
        if self.key_file and not self.cert_file:
            raise ValueError("has a key_file and no cert_file")
        return self

    @property
    def address(self) -> str:
        return self.url or f"{self.host}:{self.port}"

    @property
    def audited(self) -> dict[str, Any]:
        """What every audit event about it carries."""
        return {"destination": self.name, "ae_title": self.ae_title, "address": self.url or self.host}


class Route(Section):
    """Each criterion is a list of patterns, one of which must match. One that is left out matches anything."""

    name: Name
    calling_ae: Several[str] | None = None
    called_ae: Several[str] | None = None
    modality: Several[str] | None = None
    station: Several[str] | None = None
    body_part: Several[str] | None = None
    study_description: Several[str] | None = None

    models: Several[Organ] | None = None
    """None runs every model."""
    destinations: Several[Name] | None = None
    """None sends results to every destination."""
    forward: Several[Name] = ()
    priority: int = Field(default=0, ge=-100, le=100)
    quiet_seconds: Amount | None = None
    review: bool = False
