"""The Surefoot server."""
