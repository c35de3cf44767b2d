"""Overloads a real server on loopback, and checks what Quintet promises under overload."""
