"""Encoders of optimisation problems."""
