"""What a pool costs and what it survives, on two Ray nodes on loopback."""
