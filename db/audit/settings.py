"""The `[audit]` section of the configuration."""

from pathlib import Path

from pydantic import BaseModel, ConfigDict, Field


class SyslogSettings(BaseModel):
    """The hospital's audit repository. `ca_file` defaults to the system's authorities."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    host: str = Field(min_length=1)
    port: int = Field(default=6514, ge=1, le=65535)
    ca_file: Path | None = None
    cert_file: Path | None = None
    key_file: Path | None = None


class AuditSettings(BaseModel):
    """Where the secrets and checkpoints lie. Both default to places under `data_dir/audit`."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    key_file: Path | None = None
    checkpoint_dir: Path | None = None
    syslog: SyslogSettings | None = None
