"""What `train` and `evaluate` both do first with a site's folder."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import get_args

from models.data.example import Split
from node.config import Settings
from node.errors import NodeError
from node.labs.matching import Matcher
from node.labs.sheet import read_labs
from ops.site.folder import LABS, Site, read_site


@contextmanager
def open_site(
    folder: Path, settings: Settings, skip_faulty: bool, say: Callable[[str], None]
) -> Iterator[tuple[Site, Matcher]]:
    """Lists the faulty labels by file, and goes on without those files only if told to."""
    with TemporaryDirectory() as scratch:
        site = read_site(folder, Path(scratch))
        for name, faults in site.faults.items():
            for fault in faults:
                say(f"{name}: {fault}")
        labs = read_labs(folder / LABS, settings.labs) if (folder / LABS).exists() else []
        if site.faults and not skip_faulty:
            raise NodeError(f"Labels are faulty in {len(site.faults)} files: mend them, or add --skip-faulty.")
        for split in get_args(Split):
            say(f"{split}: {len(site.of(split))} images of {len({one.patient for one in site.of(split)})} patients")
        yield site, Matcher.among(labs, settings.labs)
