"""The optimisers that Surefoot is compared with, each at its default settings."""
