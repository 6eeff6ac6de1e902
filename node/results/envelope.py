"""What every object of one version of a report shares: patient, study, equipment, time and character set."""

from copy import deepcopy
from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property
from typing import Any

from highdicom import SOPClass
from highdicom.sr import CodedConcept
from pydicom import Dataset
from pydicom.uid import UID, ExplicitVRLittleEndian

from node.identity import IMPLEMENTATION_NAME, IMPLEMENTATION_UID, VERSION
from node.images.header import text
from node.results import codes
from node.results.identity import character_set, put
from node.results.objects import MANUFACTURER, SOP_CLASSES, ResultKind
from node.results.report import Line, Report
from node.results.settings import ResultSettings
from node.results.uids import new_uid


def item(**attributes: object) -> Dataset:
    dataset = Dataset()
    for keyword, value in attributes.items():
        setattr(dataset, keyword, value)
    return dataset


@dataclass(frozen=True)
class Envelope:
    report: Report
    settings: ResultSettings
    version: int
    now: datetime = field(default_factory=lambda: datetime.now().astimezone())

    @property
    def study_uid(self) -> str:
        return self.report.evidence[-1].study_uid

    @cached_property
    def lines(self) -> list[Line]:
        notice, *rest = self.report.lines
        later = [(codes.VERSION, f"Version {self.version}. It replaces every earlier version.")]
        return [notice, *later * (self.version > 1), *rest]

    def uid(self, name: str | None = None) -> str:
        return new_uid(self.settings.uid_root, name)

    def series(self, number: int, description: str) -> dict[str, Any]:
        """highdicom's arguments for a new series. The version leads, since viewers cut long descriptions short."""
        prefix = f"v{self.version} " * (self.version > 1)
        return {
            "series_instance_uid": self.uid(),
            "series_number": number,
            "series_description": f"{prefix}{description}"[:64],
            "manufacturer": MANUFACTURER,
            "manufacturer_model_name": MANUFACTURER,
            "software_versions": VERSION,
            "device_serial_number": "none",
            "institution_name": self.settings.institution or None,
        }

    def new_object(self, kind: ResultKind, modality: str, number: int, description: str) -> Dataset:
        """The only object of a new series, since OHIF shows only the last SR or SEG of each."""
        return SOPClass(
            study_instance_uid=self.study_uid,
            sop_instance_uid=self.uid(),
            sop_class_uid=SOP_CLASSES[kind],
            instance_number=self.version,
            modality=modality,
            transfer_syntax_uid=ExplicitVRLittleEndian,
            **self.series(number, description),
        )

    def seal(self, dataset: Dataset) -> Dataset:
        """Adds the shared attributes. highdicom never sees the patient's, as it logs a name that it finds odd."""
        dataset.update(deepcopy(self.report.identity))
        dataset.file_meta.ImplementationClassUID = UID(IMPLEMENTATION_UID)
        dataset.file_meta.ImplementationVersionName = IMPLEMENTATION_NAME
        for event in ("Series", "Content", "InstanceCreation"):
            put(dataset, f"{event}Date", f"{self.now:%Y%m%d}")
            put(dataset, f"{event}Time", f"{self.now:%H%M%S.%f}")
        dataset.ContributingEquipmentSequence = self._equipment()
        declared = text(self.report.evidence[-1].header, "SpecificCharacterSet")
        dataset.SpecificCharacterSet = character_set(declared, dataset)
        return dataset

    def _equipment(self) -> list[Dataset]:
        return [
            item(
                PurposeOfReferenceCodeSequence=[CodedConcept.from_code(codes.PROCESSING_EQUIPMENT)],
                Manufacturer=MANUFACTURER,
                ManufacturerModelName=algorithm.name,
                SoftwareVersions=algorithm.version,
                DeviceUID=self.uid(algorithm.weights_sha256),
                ContributionDescription=f"Weights SHA-256 {algorithm.weights_sha256}",
            )
            for algorithm in self.report.algorithms
        ]
