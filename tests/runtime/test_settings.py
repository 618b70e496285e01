from tests.conftest import run_python

SCRIPT = """
import csv, gc, logging, os, sys, warnings
import cv2, numpy, scipy.sparse, torch  # Their import side effects are not under test.
from huggingface_hub import constants
from PIL import Image, ImageFile

def read_settings():
    return {
        "environment": dict(os.environ),
        "warnings": list(warnings.filters),
        "logging": (logging.root.level, list(logging.root.handlers)),
        "python": (gc.get_threshold(), sys.getrecursionlimit(), csv.field_size_limit()),
        "pillow": (Image.MAX_IMAGE_PIXELS, ImageFile.LOAD_TRUNCATED_IMAGES),
        "torch": (torch.get_num_threads(), torch.is_grad_enabled(), torch.initial_seed()),
        "hub": (constants.HF_HUB_DISABLE_TELEMETRY, constants.HF_HUB_OFFLINE),
    }

before = read_settings()
from gramufen import *
print(*(name for name, value in read_settings().items() if value != before[name]))
print(*{"gradio", "gensim", "onnxruntime", "transformers", "torch._dynamo"} & sys.modules.keys())
"""


def test_importing_the_library_changes_no_setting_and_starts_no_runtime():
    result = run_python("-c", SCRIPT)
    assert (result.returncode, result.stdout.split()) == (0, []), result.stderr
