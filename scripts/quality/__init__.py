"""Measures the quality of a running server's answers, through HTTP."""
