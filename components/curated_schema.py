"""Brings a user's schema into the pipeline."""

from pathlib import Path

from tfx.dsl.component.experimental.annotations import OutputArtifact, Parameter
from tfx.dsl.component.experimental.decorators import component
from tfx.types.standard_artifacts import Schema


@component
def CuratedSchema(text: Parameter[str], schema: OutputArtifact[Schema]) -> None:
    """Takes the schema's text. ImportSchemaGen takes its path, so the cache misses an edit."""
    Path(schema.uri, "schema.pbtxt").write_text(text, encoding="utf-8")
