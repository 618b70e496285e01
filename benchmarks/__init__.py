"""Timings and the quality of the evidence, on real corpora. The docs give each command."""
