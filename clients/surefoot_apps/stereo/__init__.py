"""Tunes OpenCV's semi-global stereo matcher against ground truth: an example of a batch job."""
