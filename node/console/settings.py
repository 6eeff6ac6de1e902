"""The `[console]` section of the configuration."""

from ipaddress import ip_address
from pathlib import Path
from typing import Self

from pydantic import BaseModel, ConfigDict, Field, IPvAnyNetwork, model_validator


class ConsoleSettings(BaseModel):
    """`proxies` lists the addresses of reverse proxies that end TLS in front of the console."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    host: str = "127.0.0.1"
    port: int = Field(default=8080, ge=1, le=65535)
    cert_file: Path | None = None
    key_file: Path | None = None
    proxies: tuple[IPvAnyNetwork, ...] = ()
    idle_minutes: float = Field(default=30, gt=0, le=24 * 60)
    login_hours: float = Field(default=12, gt=0, le=30 * 24)

    @model_validator(mode="after")
    def _never_in_the_clear(self) -> Self:
        if self.key_file and not self.cert_file:
            raise ValueError("key_file needs cert_file too")
        if not (is_loopback(self.host) or self.cert_file or self.proxies):
            raise ValueError(
                f"listening on {self.host} would send passwords and patients' data unencrypted: set cert_file and"
                " key_file, or list the TLS proxy in front of it under proxies"
            )
        return self

    @property
    def is_encrypted(self) -> bool:
        """Whether browsers reach it by https."""
        return bool(self.cert_file or self.proxies)


def is_loopback(host: str) -> bool:
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"
