"""Kinds of value that several sections share. Each error completes the sentence "KEY ..."."""

import re
from collections.abc import Iterable
from difflib import get_close_matches
from ipaddress import ip_address, ip_network
from pathlib import Path
from typing import Annotated, TypeVar
from unicodedata import normalize
from urllib.parse import urlsplit

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field

T = TypeVar("T")


class Section(BaseModel):
    model_config = ConfigDict(
        frozen=True, extra="forbid", str_strip_whitespace=True, coerce_numbers_to_str=True, allow_inf_nan=False
    )


def nearest(word: str, known: Iterable[str]) -> str:
    return get_close_matches(word, list(known), n=1, cutoff=0)[0]


def _ae_title(text: str) -> str:
    if not re.fullmatch(r"[ -\[\]-~]{1,16}", text):
        raise ValueError("must be 1 to 16 ASCII characters with no backslash")
    return text


def _host(text: str) -> str:
    if re.fullmatch(r"(?![0-9.]+$)[A-Za-z0-9_.-]+", text):
        return text
    try:
        return str(ip_address(text.strip("[]")))
    except ValueError:
        raise ValueError(f"must be a host name or an IP address with no port, not {text!r}") from None


def _hosts(text: str) -> str:
    return str(ip_network(text, strict=False)) if "/" in text else _host(text)


def _name(text: str) -> str:
    text = normalize("NFC", text)
    if not re.fullmatch(r"\w[\w .-]{0,63}", text):
        raise ValueError("must be up to 64 letters, digits, spaces, dots and dashes")
    return text


def url_of(*schemes: str) -> AfterValidator:
    def check(text: str) -> str:
        if not text.startswith(tuple(f"{scheme}://" for scheme in schemes)):
            raise ValueError("must start with " + " or ".join(f"{scheme}://" for scheme in schemes))
        try:
            _ = urlsplit(text).port
        except ValueError:  # its message may quote the password
            raise ValueError(
                "has a host or port that can't be read: in a password, write / as %2F and # as %23"
            ) from None
        return text

    return AfterValidator(check)


def _not_true_or_false(value: object) -> object:
    if isinstance(value, bool):
        raise ValueError("must be a number")
    return value


def _not_empty(value: object) -> object:
    if isinstance(value, str) and not value.strip():
        raise ValueError("is empty")
    return value.strip() if isinstance(value, str) else value


Folder = Annotated[Path, BeforeValidator(_not_empty)]
AeTitle = Annotated[str, AfterValidator(_ae_title)]
Host = Annotated[str, AfterValidator(_host)]
Hosts = Annotated[str, AfterValidator(_hosts)]
Name = Annotated[str, AfterValidator(_name)]
Port = Annotated[int, Field(ge=1, le=65535), BeforeValidator(_not_true_or_false)]
Amount = Annotated[float, Field(ge=0, le=1_000_000), BeforeValidator(_not_true_or_false)]
Positive = Annotated[Amount, Field(gt=0)]
Several = Annotated[tuple[T, ...], BeforeValidator(lambda value: [value] if isinstance(value, str | int) else value)]
"""A list, where one value may stand without brackets."""
