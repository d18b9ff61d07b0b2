"""Encoders of feedforward, competitive and memory networks."""
