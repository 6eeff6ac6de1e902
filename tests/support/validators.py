"""Independent checks of DICOM files. Each gives the errors that its tool reports, so a valid file gives `[]`."""

import subprocess
from pathlib import Path

from tests.support.needs import missing, program


def dciodvfy(path):
    """Checks the object against its IOD."""
    run = subprocess.run([program("dciodvfy", "dicom3tools"), path], capture_output=True, text=True, errors="replace")
    errors = [line for line in run.stderr.splitlines() if "Error" in line or "Abort" in line]
    return errors or [run.stderr] * (run.returncode != 0)


def pixelmed(paths):
    """Checks each SR against its IOD and its template. Compiling the rules is slow, so one run takes all the files."""
    library = Path("/usr/share/java/pixelmed.jar")
    if not library.exists():
        missing("PixelMed is absent: install Debian's pixelmed-apps")
    limits = [f"-Djdk.xml.xpath{name}Limit=0" for name in ("ExprOp", "ExprGrp", "TotalOp")]
    driver = Path(__file__).with_name("ValidateReports.java")
    command = [program("java", "default-jdk-headless"), *limits, "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1"]
    run = subprocess.run([*command, "-cp", library, driver, *paths], capture_output=True, text=True, check=True)
    verdicts = run.stdout.split("\f")[1:]
    for verdict in verdicts:
        assert "Found Root Template TID_1500" in verdict, verdict
        assert "Root Template Validation Complete" in verdict, verdict
    found = ([line for line in verdict.splitlines() if line.startswith("Error")] for verdict in verdicts)
    return dict(zip(paths, found, strict=True))
