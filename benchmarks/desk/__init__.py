"""The news desk: copies, variety, the cost of rules, the dashboard, and editions behind a cache."""
