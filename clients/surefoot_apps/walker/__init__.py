"""A simulated quadruped that learns to walk. `learn.py` is the part to copy for a real robot."""
