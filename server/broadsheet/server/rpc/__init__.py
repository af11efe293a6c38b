"""The RPCs, and their gRPC server. Protobuf goes no further in than here."""
