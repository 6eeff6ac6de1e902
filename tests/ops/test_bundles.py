"""`sononode models`."""

import json
from dataclasses import asdict, replace

import pytest

from models.bundle import EVALUATION, WEIGHTS, Bundle, read_bundles
from models.findings import LIVER_MASS
from tests.support.command import sononode
from tests.support.node import Record, write_config
from tests.support.tiny import tiny_bundle
from workers.bundles import bundles_in_use


@pytest.fixture
def node(tmp_path, monkeypatch, database_url):
    from models.runtime.eager import in_torch

    def tiny_only(bundle):
        return in_torch(bundle) if bundle.metadata.description == "Tiny." else None

    monkeypatch.setattr("models.runtime.devices.choose_runtime", lambda _: tiny_only)
    node = Record(write_config(tmp_path / "node", database_url=database_url))
    node.models = lambda *words, **options: sononode("models", *words, "--config", node.config, **options)
    node.add = lambda folder: node.models("add", folder).split()[-1]
    node.version = lambda: bundles_in_use(node.settings.data_dir)[LIVER_MASS].metadata.version
    yield node
    node.node.database.close()


def written(folder, version, name=LIVER_MASS, split="test", value=0.9, **changes):
    bundle = replace(tiny_bundle(LIVER_MASS), **changes)
    bundle = replace(bundle, metadata=bundle.metadata.model_copy(update={"version": version, "name": name}))
    bundle.save(folder)
    (folder / EVALUATION).parent.mkdir()
    figures = {"split": split, "bundles": [asdict(bundle.algorithm)], "figures": {"auc": {"value": value}}}
    (folder / EVALUATION).write_text(json.dumps(figures | {"inference": bundle.inference.model_dump(mode="json")}))
    return folder


def test_switches_are_undone_in_turn_and_audited(node, tmp_path):
    shipped = read_bundles()[LIVER_MASS].metadata.version
    first, second = (node.add(written(tmp_path / version, version)) for version in "ab")
    assert node.version() == shipped
    node.models("use", first), node.models("use", second), node.models("use", second)
    assert node.version() == "b"
    listed = {line.split()[1]: line for line in node.models("list").splitlines() if line.startswith(f"{LIVER_MASS} ")}
    assert [each for each, line in listed.items() if line.endswith("in use")] == [second] and len(listed) == 3

    (node.settings.data_dir / "models" / second / WEIGHTS).write_bytes(b"damaged")
    assert "damaged" in node.models("list")
    node.models("back", LIVER_MASS)
    assert node.version() == "a"
    node.models("back", LIVER_MASS)
    assert node.version() == shipped
    assert "no switch" in node.models("back", LIVER_MASS, fails=True)
    assert [event.facts["now"] for event in node.events("model.switch")] == [first, second, first, "shipped"]
    assert len(node.events("model.add")) == 2


def test_a_bundle_needs_test_figures_of_its_own_weights_and_settings(node, tmp_path):
    borrowed, bare = written(tmp_path / "borrowed", "1"), written(tmp_path / "bare", "2")
    (bare / EVALUATION).replace(borrowed / EVALUATION)
    Bundle.load(lowered := written(tmp_path / "lowered", "5")).with_settings({"report": 0.01}).save(lowered)
    for folder in (
        lowered,
        borrowed,
        bare,
        written(tmp_path / "val", "3", split="val"),
        written(tmp_path / "no", "4", value=None),
    ):
        assert "no test figures" in node.models("use", node.add(folder), fails=True)
    assert not node.events("model.switch")


def test_what_is_no_sound_bundle_is_refused(node, tmp_path):
    (written(tmp_path / "changed", "1") / WEIGHTS).write_bytes(b"other")
    assert "hash" in node.models("add", tmp_path / "changed", fails=True)
    assert "No stage" in node.models("add", written(tmp_path / "named", "1", name="../x"), fails=True)
    deeper = tiny_bundle(LIVER_MASS).inference
    deeper = deeper.model_copy(update={"network": deeper.network.model_copy(update={"depth": 3})})
    assert "don't fit" in node.models("use", node.add(written(tmp_path / "unfit", "1", inference=deeper)), fails=True)
    assert "no bundle" in node.models("use", "../../unfit", fails=True)
