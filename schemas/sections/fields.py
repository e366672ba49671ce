"""Types that the sections share."""

import os
from typing import Annotated, Any

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    FiniteFloat,
    WithJsonSchema,
)

from calibrant.schemas.errors import suggestion

Share = Annotated[float, Field(gt=0, lt=1)]
Positive = Annotated[FiniteFloat, Field(gt=0)]
NonNegative = Annotated[FiniteFloat, Field(ge=0)]


def one_or_many(value: Any) -> Any:
    return [value] if isinstance(value, str | int | float) else value


def _as_text(value: Any) -> Any:
    """From Python, a path, a class such as 1 or True, or a marker such as -999 may be given."""
    return str(value) if isinstance(value, os.PathLike | int | float) else value


Text = Annotated[str, BeforeValidator(_as_text)]


Names = Annotated[
    tuple[Text, ...],
    BeforeValidator(one_or_many, json_schema_input_type=str | list[str]),
]


def registered(names: dict[str, str]) -> Any:
    def check(name: str) -> str:
        if name not in names:
            raise ValueError(f"{name!r} is not known. {suggestion(name, names)}")
        return name

    return Annotated[str, AfterValidator(check), WithJsonSchema({"enum": list(names)})]
