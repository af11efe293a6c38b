"""The application layer: everything that the RPC, web and CLI edges ask for, in plain records."""
