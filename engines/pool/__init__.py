"""Copies of a service on Ray Serve. `settings`, `errors`, `balance` and `cluster` import without Ray."""
