"""A reference on its way into an index."""

from dataclasses import dataclass

from pyspark.sql import DataFrame

from fuzzyspark.engine.intake import Intake
from fuzzyspark.pipeline.records import Layout
from fuzzyspark.store.entries import Enterer
from fuzzyspark.store.manifest import Manifest

STORED = ("rows", "entries", "keys", "gone")


@dataclass(frozen=True)
class Reference:
    intake: Intake
    layout: Layout

    @staticmethod
    def of(frame: DataFrame, manifest: Manifest) -> "Reference":
        intake, key = Intake(frame, "reference"), manifest.settings["key"]
        intake.first_row = manifest.next_row
        texts = intake.texts_to_match([column.reference_column for column in manifest.spec.on])
        ordering = ((intake.sortable(key), "ascending"),) if key else ()
        return Reference(intake, Layout(texts, ordering, typical=False, key=key and intake.text(key)))

    def enterer(self, manifest: Manifest) -> Enterer:
        return Enterer.of(self.intake, manifest.spec, self.layout)
