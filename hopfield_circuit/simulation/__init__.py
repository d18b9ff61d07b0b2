"""Running a circuit."""
