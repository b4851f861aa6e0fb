"""Checks of the Gaussian-process library against published figures and peers. Each module is a command."""
