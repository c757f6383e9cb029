"""Dense correspondence and face models from raw 3D face scans."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from nasion.core.errors import NasionError, NoFaceError, ReadError
    from nasion.core.types import Codes, Face, Scan
    from nasion.io import read
    from nasion.model.face_model import FaceModel
    from nasion.registration.pipeline import register
    from nasion.registration.result import Registration

__version__ = "0.1.0"
__all__ = [
    "Codes",
    "Face",
    "FaceModel",
    "NasionError",
    "NoFaceError",
    "ReadError",
    "Registration",
    "Scan",
    "read",
    "register",
]

# Resolved on first use, so that `nasion --help` pays for neither Numba nor ONNX Runtime.
_HOMES = {
    "Codes": "core.types",
    "Face": "core.types",
    "FaceModel": "model.face_model",
    "NasionError": "core.errors",
    "NoFaceError": "core.errors",
    "ReadError": "core.errors",
    "Registration": "registration.result",
    "Scan": "core.types",
    "read": "io",
    "register": "registration.pipeline",
}


def __getattr__(name: str) -> Any:
    if name in ("evaluate", "train"):
        return import_module(f"nasion.{name}")
    if name not in _HOMES:
        raise AttributeError(f"module 'nasion' has no attribute {name!r}")
    return getattr(import_module(f"nasion.{_HOMES[name]}"), name)
