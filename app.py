"""Starts the page, here or on a Hugging Face Space. Takes the options of `gramufen serve`."""

import sys

import spaces  # noqa: F401  ZeroGPU needs it imported before torch.

from gramufen.cli import main

if __name__ == "__main__":
    main(["serve", *sys.argv[1:]])
