"""The `[audit]` section of the configuration."""

from pathlib import Path
from typing import Self

from pydantic import BaseModel, ConfigDict, Field, model_validator


class SyslogSettings(BaseModel):
    """The hospital's audit repository. `ca_file` defaults to the system's authorities."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    host: str = Field(min_length=1)
    port: int = Field(default=6514, ge=1, le=65535)
    ca_file: Path | None = None
    cert_file: Path | None = None
    key_file: Path | None = None

    @model_validator(mode="after")
    def _key_has_certificate(self) -> Self:
        if self.key_file and not self.cert_file:
            raise ValueError("has a key_file and no cert_file")
        return self

    @property
    def address(self) -> str:
        return f"{self.host}:{self.port}"


class AuditSettings(BaseModel):
    """Where the secrets and checkpoints lie. Both default to places under `data_dir/audit`.

    With no `checkpoint_dir`, the checkpoints are also copied to `DATA_DIR-checkpoints`.
    """

    model_config = ConfigDict(frozen=True, extra="forbid")

    key_file: Path | None = None
    checkpoint_dir: Path | None = None
    syslog: SyslogSettings | None = None
