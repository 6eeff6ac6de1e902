"""Every key of the configuration, with its default."""

from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from db.audit.settings import AuditSettings
from node.config.labs import LabSettings
from node.config.peers import Destination, Route, Sender
from node.config.values import AeTitle, Amount, Folder, Host, Name, Port, Positive, Section, nearest, url_of
from node.console.settings import ConsoleSettings
from node.images.limits import Limits
from node.results.settings import ResultSettings


class ListenerTls(Section):
    """Callers must show a certificate that an authority in `ca_file` signed."""

    port: Port = 2762
    cert_file: Path
    key_file: Path
    ca_file: Path
    only: bool = False
    """Close the plain port."""


class DicomSettings(Section):
    ae_title: AeTitle = "SONONODE"
    host: Host = "127.0.0.1"
    port: Port = 11112
    max_associations: int = Field(default=64, ge=1, le=200)
    timeout_seconds: Positive = 300
    tls: ListenerTls | None = None


class StudySettings(Section):
    quiet_seconds: Amount = 60


class ModelSettings(Section):
    device: Literal["auto", "cpu", "cuda"] = "auto"


class WorkerSettings(Section):
    analysers: int = Field(default=1, ge=1, le=64)
    """How many analysis processes `serve` runs."""
    lease_seconds: Positive = 30
    job_seconds: Positive = 600
    max_attempts: int = Field(default=3, ge=1)


class DeliverySettings(Section):
    retry_days: Amount = 7
    first_retry_seconds: Positive = 2
    longest_retry_seconds: Positive = 300
    commitment_seconds: Positive = 600
    """How long to wait for a commitment before asking again."""


class StorageSettings(Section):
    min_free_gb: Amount = 2


class RetentionSettings(Section):
    """Days that a study's files stay after it reached each final state."""

    delivered_days: Amount = 30
    no_result_days: Amount = 7
    superseded_days: Amount = 30
    failed_days: Amount = 90
    confirm_at: Name | None = None
    """The destination to ask, by C-FIND, whether it has the images."""


class HealthSettings(Section):
    max_queue_seconds: Positive = 900


class Settings(Section):
    data_dir: Folder = Path("data")
    database_url: Annotated[str, url_of("postgresql", "postgresql+psycopg", "sqlite")] | None = None
    broker_url: Annotated[str, url_of("redis", "rediss")] | None = None

    dicom: DicomSettings = DicomSettings()
    study: StudySettings = StudySettings()
    console: ConsoleSettings = ConsoleSettings()
    senders: tuple[Sender, ...] = ()
    destinations: tuple[Destination, ...] = ()
    routes: tuple[Route, ...] = ()
    models: ModelSettings = ModelSettings()
    labs: LabSettings = LabSettings()
    limits: Limits = Limits()
    results: ResultSettings = ResultSettings()
    workers: WorkerSettings = WorkerSettings()
    delivery: DeliverySettings = DeliverySettings()
    storage: StorageSettings = StorageSettings()
    retention: RetentionSettings = RetentionSettings()
    health: HealthSettings = HealthSettings()
    audit: AuditSettings = AuditSettings()

    @model_validator(mode="after")
    def _names_agree(self) -> Self:
        known = [destination.name for destination in self.destinations]
        for what, names in (("destinations", known), ("routes", [route.name for route in self.routes])):
            if twice := [name for name in names if names.count(name) > 1]:
                raise ValueError(f"two {what} are named {twice[0]!r}")
        used = [(f"route {r.name!r}", name) for r in self.routes for name in (*(r.destinations or ()), *r.forward)]
        if self.retention.confirm_at:
            used.append(("retention.confirm_at", self.retention.confirm_at))
        for user, name in used:
            if name not in known:
                hint = f"did you mean {nearest(name, known)!r}?" if known else "add it under [[destinations]]"
                raise ValueError(f"{user} names an unknown destination {name!r}: {hint}")
        if any(d.url and d.name == self.retention.confirm_at for d in self.destinations):
            raise ValueError("retention.confirm_at must name a DICOM destination, since it is asked by C-FIND")
        return self

    def destination(self, name: str) -> Destination | None:
        return next((destination for destination in self.destinations if destination.name == name), None)
