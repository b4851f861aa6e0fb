"""Tunes an outside command: fills in its arguments, runs it, and judges how it ended."""
