"""The gRPC side of the service: which code answers each call, and who may make it."""
