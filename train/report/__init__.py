"""Metrics, tables, charts and the model card."""
