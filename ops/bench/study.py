"""A study from its first byte to its last result in the PACS, beside `analyze` with the models loaded."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from statistics import median

from sqlalchemy import select

from db.base import now
from db.tables import Study, StudyState
from models.arrays import Image
from node.errors import NodeError
from ops.analyze import output
from ops.analyze.inputs import find_inputs
from ops.analyze.run import run_analysis
from ops.bench.frames import write_study
from ops.bench.programs import storescp, storescu
from ops.bench.rows import Row
from ops.bench.run import STUDY_IMAGES, Bench, seconds
from ops.scratch import ScratchNode, destination

AT_ONCE = "AT_ONCE"
_ROUTES = f'routes = [{{ name = "at-once", calling_ae = "{AT_ONCE}", quiet_seconds = 0 }}, {{ name = "rest" }}]\n'


@dataclass(frozen=True)
class Passage:
    """Seconds from the sender's start to the last result in the PACS, and from the quiet period's end to the SR."""

    whole: float
    to_sr: float


def measure(bench: Bench, folder: Path) -> Iterator[Row]:
    """Like the default minute, the quiet period outlasts the analysis. A last row has none, so nothing hides in it."""
    count = bench.size(STUDY_IMAGES, 2)
    usual = bench.frames.usual_study(count)
    studies = {f"Study of {count}": usual, f"Study of {count}, all with lesions": bench.frames.worst_study(count)}
    with storescp(folder / "pacs") as pacs:
        _analyze(bench, folder, usual[:2])
        baselines = {name: median(_analyze(bench, folder, one) for _ in bench.rounds) for name, one in studies.items()}
        quiet = max(baselines.values())
        configuration = f"study.quiet_seconds = {quiet}\n{_ROUTES}{destination('PACS', pacs)}"
        with bench.node(folder / "node", configuration) as node:
            send_study(node, folder, usual[:2], AT_ONCE)
            for name, frames in studies.items():
                passages = [send_study(node, folder, frames) for _ in bench.rounds]
                whole = median(passage.whole for passage in passages) - quiet
                yield Row(f"{name}: less the quiet period", whole, "analyze", baselines[name], within=1.3)
                yield Row(f"{name}: quiet period's end to SR", median(one.to_sr for one in passages), under=1)
            name = next(iter(studies))
            whole = median(send_study(node, folder, usual, AT_ONCE).whole for _ in bench.rounds)
            yield Row(f"{name}: with no quiet period", whole, "analyze", baselines[name], within=1.3)


def send_study(node: ScratchNode, folder: Path, frames: Sequence[Image], calling: str = "BENCH") -> Passage:
    """The times are those at which the node recorded the PACS's answers."""
    files, start = write_study(folder / "in", frames), now()
    storescu(node.port, files, calling)
    node.wait(node.is_idle)
    with node.database.read() as session:
        study = session.scalars(select(Study).order_by(Study.id.desc()).limit(1)).one()
        if study.state != StudyState.DELIVERED:
            raise NodeError(f"A study ended as {study.state}. {study.reason}")
        arrived = [(one.delivered_at, one.kind) for one in study.deliveries if one.delivered_at]
    last, sr = max(at for at, _ in arrived), max(at for at, kind in arrived if kind == "sr")
    return Passage((last - start).total_seconds(), (sr - study.quiet_at).total_seconds())


def _analyze(bench: Bench, folder: Path, frames: Sequence[Image]) -> float:
    def analyze(files: list[Path]) -> None:
        output.prepare(out := folder / "out")
        run = run_analysis(find_inputs(files), out, bench.analyser, bench.settings, lambda: None)
        output.write_findings(run.document(out), out)

    return seconds(partial(analyze, write_study(folder / "in", frames)))
