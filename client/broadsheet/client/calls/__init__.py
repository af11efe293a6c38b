"""The client's calls, one module for each service."""
