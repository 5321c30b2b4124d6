"""Fits models of learning to subjects' choices, trial by trial, and pools the subjects."""
