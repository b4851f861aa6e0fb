"""What the service costs, apart from the mathematics."""
