"""A checkpoint, and the path from its signals to calibrated probabilities and a label."""

from gramufen.deferred_imports import import_pyg

import_pyg()
