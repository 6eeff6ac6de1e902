"""`sononode analyze` on what people hand it, with a scripted analyser in the models' place."""

import json
import os
import shutil
import sys
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from PIL import Image
from pydicom import dcmread, dcmwrite
from pydicom.fileset import FileSet

from node.images.calibration import NONE_GIVEN
from node.images.wrap import wrap_frames
from ops.cli.main import main
from tests.support.dicom import ScriptedAnalyser, save, scanner_files, spot_frame
from tests.support.validators import dciodvfy

FRAME = spot_frame((160, 100, 100, 40))
PATIENT = {"PatientID": "P1", "PatientName": "Doe^Jo", "StudyInstanceUID": "1.2.3", "SeriesInstanceUID": "1.2.3.4"}


def image(path, pixels=FRAME, mm=0.3, **attributes):
    return save(wrap_frames(pixels, mm, **PATIENT | attributes), Path(path))


@pytest.fixture
def analyser():
    return ScriptedAnalyser()


@pytest.fixture
def analyze(tmp_path, monkeypatch, capsys, analyser):
    """Runs in an empty folder, and gives the error if any, what was printed, and `findings.json`."""
    monkeypatch.setattr("workers.bundles.load_analyser", lambda *_: analyser)
    monkeypatch.chdir(tmp_path)

    def run(*arguments, out="out"):
        monkeypatch.setattr(sys, "argv", ["sononode", "analyze", *map(str, arguments), "--out", out])
        with pytest.raises(SystemExit) as ending:
            main()
        findings, printed = Path(out, "findings.json"), capsys.readouterr()
        document = json.loads(findings.read_bytes()) if findings.is_file() else {}
        statuses = {entry["path"]: entry["status"] for entry in document.get("images", [])}
        return SimpleNamespace(
            error=ending.value.code or None, printed=printed.out, progress=printed.err, statuses=statuses, **document
        )

    return run


def test_one_file_gives_findings_objects_a_picture_and_a_summary(analyze):
    run = analyze(image("in/1.dcm", SOPInstanceUID="1.2.3.4.5"))
    assert run.error is None
    (entry,) = run.images
    assert (entry["path"], entry["sop_instance_uid"]) == ("in/1.dcm", "1.2.3.4.5")
    assert (entry["status"], entry["reason"]) == ("analysed", None)
    assert [(each["box"], each["mm_per_pixel"]) for each in entry["regions"]] == [([0, 0, 319, 239], [0.3, 0.3])]
    _, mass = entry["findings"]
    assert (mass["kind"], mass["frame"], mass["scores"]) == ("liver_mass", 1, {"detection": 0.9})
    assert np.ptp(mass["outlines"][0], axis=0) == pytest.approx([100, 40], abs=0.5)
    assert [(each["name"], round(each["mm"]), np.shape(each["points"])) for each in mass["calipers"]] == [
        ("long_axis", 30, (2, 2)),
        ("short_axis", 12, (2, 2)),
    ]

    objects = [dcmread(Path("out", name)) for name in run.reports[0]["objects"]]
    assert [each.Modality for each in objects[:2]] == ["SR", "SEG"]
    assert {(each.StudyInstanceUID, each.PatientID) for each in objects} == {("1.2.3", "P1")}
    values = [element.value for element in objects[0].iterall() if element.keyword == "NumericValue"]
    assert values[:2] == pytest.approx([each["mm"] for each in mass["calipers"]], abs=0.051)

    (picture,) = entry["pictures"]
    assert np.ptp(np.array(Image.open(Path("out", picture))), axis=2).max() > 100, "nothing is drawn in colour"
    assert "L1: Liver mass, 30" in run.printed
    assert "1 analysed, 0 skipped, 0 failed." in run.printed
    assert "1/1" in run.progress
    assert Path("out/study-1").stat().st_mode & 0o077 == 0


def test_without_a_scale_the_summary_says_why(analyze):
    run = analyze(image("1.dcm", mm=None))
    assert run.images[0]["regions"][0]["mm_per_pixel"] is None
    assert [each["mm"] for each in run.images[0]["findings"][1]["calipers"]] == [None, None]
    assert NONE_GIVEN in run.printed


def test_a_clips_picture_is_of_the_frame_measured(analyze):
    frames = [spot_frame((160, 100, width, 40)) for width in (80, 90, 100, 90)]
    assert analyze(image("clip.dcm", np.stack(frames))).images[0]["pictures"] == ["study-1/001-clip-frame-3.png"]


def test_an_image_with_no_organ_gets_an_entry_and_nothing_else(analyze):
    run = analyze(image("air.dcm", FRAME * 0))
    assert (run.error, run.statuses, run.reports) == (None, {"air.dcm": "skipped"}, [])
    assert [path.name for path in Path("out").iterdir()] == ["findings.json"]


def test_nested_folders_odd_names_and_stray_files(analyze):
    names = ["in/a/IM1", "in/b/c/IM1", "in/Müller, Jürgen/肝臓 [1].DCM", "in/1.2.840.99.5", f"in/{'я' * 120}.dcm"]
    names += ["in/" + os.fsdecode(b"latin-\xe9\x1b[2J")]
    for name in names:
        image(name)
    strays = {"notes.txt": b"hello", "a/._IM1.dcm": b"\0\5\26\7", "Thumbs.db": bytes(500), "empty": b""}
    for name, content in strays.items():
        Path("in", name).write_bytes(content)
    Path("in/b/loop").symlink_to("..")
    Path("in/broken").symlink_to("nowhere")
    os.mkfifo("in/pipe")

    run = analyze("in", "in/a", "in/a/IM1", out="résultats/ici")
    assert run.error is None
    assert len(run.images) == len(names)
    assert run.statuses == dict.fromkeys(names, "analysed")
    assert {each["path"] for each in run.ignored} == {f"in/{name}" for name in (*strays, "broken", "pipe")}
    assert len(run.reports) == 1
    assert len(list(Path("résultats/ici").rglob("*.png"))) == len(names)


@pytest.mark.parametrize("given", ["cd", "cd/DICOMDIR"])
def test_a_cd(analyze, given):
    files = FileSet()
    for number in (1, 2):
        files.add(wrap_frames(FRAME, 0.3, **PATIENT, StudyID="1", InstanceNumber=number))
    files.write("cd")
    Path("cd/PT000000").rename("cd/pt000000")  # as Linux mounts ISO 9660
    Path("cd/viewer.exe").write_bytes(b"MZ" + bytes(200))
    run = analyze(given)
    assert list(run.statuses.values()) == ["skipped", "analysed", "analysed"]
    assert "Media Storage Directory" in run.images[0]["reason"]
    assert [len(report["images"]) for report in run.reports] == [2]


def test_bad_images_do_not_stop_their_study(analyze):
    image("in/2.dcm").write_bytes(image("in/1.dcm").read_bytes()[:-500].replace(b"2.25.", b"2.26."))
    Path("in/0.dcm").write_text("not DICOM")
    run = analyze("in")
    assert (run.error, list(run.statuses.values())) == (None, ["failed", "analysed", "failed"])
    assert "in/2.dcm failed: The pixel data is damaged" in run.printed
    assert run.reports[0]["objects"]


def test_a_crash_on_one_image_fails_that_image_alone(analyze, analyser, monkeypatch):
    analyse = analyser.analyse
    monkeypatch.setattr(analyser, "analyse", lambda panes: analyse(panes) if panes[0].mm_per_pixel else 1 / 0)
    run = analyze(image("1.dcm", mm=None), image("2.dcm"))
    assert run.statuses == {"1.dcm": "failed", "2.dcm": "analysed"}


def test_it_is_an_error_if_every_file_fails(analyze):
    Path("1.dcm").write_text("not DICOM")
    run = analyze("1.dcm")
    assert "Every file failed" in run.error
    assert run.images[0]["reason"] == "The file isn't DICOM."


@pytest.mark.parametrize(
    ("other", "reports"),
    [
        ({"SeriesInstanceUID": "1.2.3.5", "PatientName": "DOE^JO^^^"}, 1),
        ({"StudyInstanceUID": "1.2.4"}, 2),
        ({"PatientID": "P2"}, 2),
        ({"PatientName": "Roe^Al"}, 2),
    ],
)
def test_a_report_covers_one_study_of_one_patient(analyze, other, reports):
    run = analyze(image("1.dcm"), image("2.dcm", **other))
    assert (run.error, len(run.reports)) == (None, reports)


def test_a_copy_is_reported_once_and_other_pixels_under_its_uid_apart(analyze):
    shutil.copy(image("1.dcm", SOPInstanceUID="1.9"), "copy.dcm")
    run = analyze("1.dcm", "copy.dcm", image("other.dcm", spot_frame((99, 99, 50, 30)), SOPInstanceUID="1.9"))
    assert list(run.statuses.values()) == ["analysed"] * 3
    assert [report["images"] for report in run.reports] == [["1.dcm"], ["other.dcm"]]


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_no_uid_names_a_file(analyze, tmp_path):
    run = analyze(image("a/b/1.dcm", SOPInstanceUID="../../x", StudyInstanceUID="../y"), out="a/b/out")
    assert run.statuses == {"a/b/1.dcm": "analysed"}
    outside = [path for path in tmp_path.rglob("*") if path.is_file() and "out" not in path.parts]
    assert outside == [tmp_path / "a/b/1.dcm"]


def test_a_second_run_overwrites_nothing(analyze):
    analyze(image("1.dcm"))
    before = {path: path.read_bytes() for path in Path("out").rglob("*.*")}
    run = analyze(image("1.dcm", mm=0.5))
    before[Path("out/findings-1.json")] = before.pop(Path("out/findings.json"))
    assert {path: path.read_bytes() for path in before} == before
    assert run.reports[0]["objects"][0].startswith("study-2/")


def test_the_limit_on_a_study_comes_from_the_configuration(analyze):
    Path("node.toml").write_text("[limits]\nimages_per_study = 1\n")
    run = analyze(image("1.dcm"), image("2.dcm"), image("3.dcm", StudyInstanceUID="1.7"), "--config", "node.toml")
    assert list(run.statuses.values()) == ["analysed", "failed", "analysed"]
    assert "limits.images_per_study" in run.images[1]["reason"]


@pytest.mark.parametrize(
    ("given", "out", "words"),
    [
        ("absent", "out", "absent doesn't exist"),
        ("theirs", "out", "No readable DICOM file was found in theirs"),
        ("1.dcm", "1.dcm", "is a file"),
        ("1.dcm", "1.dcm/out", "can't be written to"),
        ("1.dcm", "theirs", "wasn't written by sononode"),
    ],
)
def test_mistakes_are_named_before_any_work(analyze, analyser, given, out, words):
    image("1.dcm")
    Path("theirs").mkdir()
    Path("theirs/findings.json").write_text("{}")
    assert words in analyze(given, out=out).error
    assert analyser.panes == 0
    assert Path("theirs/findings.json").read_text() == "{}"


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_valid_objects_are_written_under_every_real_scanners_header(analyze):
    for row in scanner_files():
        header = dcmread(row["path"], stop_before_pixels=True)
        frames = [spot_frame((header.Columns / 2, header.Rows / 4, 40, 20), shape=(header.Rows, header.Columns))]
        frames *= min(int(row["frames"]), 3)
        header.file_meta.TransferSyntaxUID = "1.2.840.10008.1.2.1"
        header.set_pixel_data(np.squeeze(frames), "MONOCHROME2", 8, generate_instance_uid=False)
        header.ImageType = ["ORIGINAL", "PRIMARY"]
        for region in header.get("SequenceOfUltrasoundRegions", []):
            region.RegionDataType = 1 if region.RegionDataType == 2 else region.RegionDataType
        dcmwrite(row["file"], header, implicit_vr=False, little_endian=True, force_encoding=True)

        run = analyze(row["file"], out=f"{row['file']}.out")
        assert (run.error, run.statuses) == (None, {row["file"]: "analysed"}), run.printed
        written = [Path(f"{row['file']}.out", name) for name in run.reports[0]["objects"]]
        assert {dcmread(path).Modality for path in written} >= {"SR", "SEG"}
        # Results must carry the source's own UIDs, even the illegal ones of a 1994 demonstration file.
        errors = [error for path in written for error in dciodvfy(path) if '"999.999.' not in error]
        assert errors == [], row["file"]
