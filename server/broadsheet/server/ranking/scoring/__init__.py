"""The signals, and the models that turn them into scores."""
