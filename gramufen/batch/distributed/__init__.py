"""Scoring across machines on Ray, which is an optional extra."""
