"""Feedforward networks: their layers, their training, and their circuit."""
