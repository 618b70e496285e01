"""Imports PyG without the optional parts that take most of its import time."""

import sys
import warnings
from types import ModuleType

# PyG imports both unconditionally. They bring in sympy, triton, transformers and pandas.
COMPILER_MODULE, DATASETS_MODULE = "torch._dynamo", "torch_geometric.datasets"


def import_pyg() -> None:
    """Call before any other import of PyG. The deferred modules load on first attribute access."""
    import torch  # noqa: F401

    deferred_names = {COMPILER_MODULE, DATASETS_MODULE} - sys.modules.keys()
    sys.modules.update({name: ModuleType(name) for name in deferred_names})
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", message="`torch.jit.script`")
            import torch_geometric as pyg
    finally:
        for name in deferred_names:
            del sys.modules[name]
    if DATASETS_MODULE in deferred_names:  # torch already loads its compiler lazily.
        pyg.datasets = pyg.LazyLoader("datasets", vars(pyg), DATASETS_MODULE)
