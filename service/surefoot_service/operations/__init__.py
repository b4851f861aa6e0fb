"""What the people who run a server need from it: health, metrics, and credentials for their robots."""
