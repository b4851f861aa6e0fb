"""Programs built on the Surefoot client."""
