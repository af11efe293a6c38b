"""The service under load from another process, on loopback. Every load stops by itself."""
