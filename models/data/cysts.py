"""The only real cysts that are public: the hepatic ones among `liver-aul`'s benign masses."""

from dataclasses import replace
from pathlib import Path

from models.data.example import Example, Split
from models.data.sets import LIVER_AUL, OWN_LABELS, read_set


def read_hepatic_cysts(data: Path, split: Split) -> list[Example]:
    """Which masses are cysts is model-labelled. Their outlines are the radiologists'."""
    chosen = (OWN_LABELS / "hepatic_cysts.csv").read_text(encoding="utf-8").split()
    return [replace(one, masses=(), cysts=one.masses) for one in read_set(data, LIVER_AUL, split) if one.name in chosen]
