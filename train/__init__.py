"""Reproduces the published checkpoints. `python train/run.py --help` is the way in."""
