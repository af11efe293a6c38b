"""The use cases of operators: status, audits, keys, experiments and backups."""
