"""Diagrams of a model: its neurons and weights, or its layers as blocks."""
