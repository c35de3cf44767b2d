"""Each route turns its wire format into a typed request, and the result back."""
