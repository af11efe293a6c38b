"""The gRPC edge. Protobuf goes no further in than here."""
