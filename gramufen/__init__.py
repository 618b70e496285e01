"""GraMuFeN: the evidence on a social-media post, and how much it resembles known fakes."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from gramufen.errors import CheckpointError, InputError

if TYPE_CHECKING:
    from gramufen.detector import Detector
    from gramufen.verdict import Verdict

__version__ = "0.3.0"
__all__ = ["CheckpointError", "Detector", "InputError", "Verdict"]


def __getattr__(name: str) -> Any:
    """Imports torch on first use, so that `gramufen --help` is instant."""
    if name in ("Detector", "Verdict"):
        return getattr(import_module(f"gramufen.{name.lower()}"), name)
    raise AttributeError(f"module 'gramufen' has no attribute {name!r}")
