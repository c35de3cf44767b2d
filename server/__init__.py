"""The HTTP server. It imports no inference library."""
