"""The generated code of the gRPC contract."""
