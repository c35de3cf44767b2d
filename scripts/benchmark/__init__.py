"""Quintet and its peers side by side: the same model files, threads and requests."""
