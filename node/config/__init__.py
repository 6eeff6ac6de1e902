"""The configuration: a TOML file and `SONONODE_*` variables, checked once and then frozen."""

from node.config.load import load_settings
from node.config.settings import Settings

__all__ = ["Settings", "load_settings"]
