"""The tasks, methods and networks that a config can name.

Each is a name and an import path, so that a config is checked without importing TensorFlow.
"""

import pkgutil
from typing import Any

TASKS = {
    "classification": "calibrant.trainer_module.tasks.classification:Classification",
}

ASSESSORS = {
    "classification": "calibrant.assessment.classification:ClassificationAssessor",
}
"""For each task, the half that calibrates and judges it and needs no TensorFlow."""

METHODS = {
    "deterministic": "calibrant.trainer_module.methods.base:Method",
    "variational": "calibrant.trainer_module.methods.variational:Variational",
    "batch_ensemble": "calibrant.trainer_module.methods.batch_ensemble:BatchEnsemble",
}

NETWORKS = {
    "mlp": "calibrant.trainer_module.networks.mlp:mlp",
}


def load(registry: dict[str, str], name: str) -> Any:
    return pkgutil.resolve_name(registry[name])
