"""Regression suites, and the pytest plugin."""
