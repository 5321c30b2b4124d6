"""Reads users' recordings: choices, cues, paths and walls."""
