"""Formulas: what a rule gives when it runs on names in place of numbers."""
