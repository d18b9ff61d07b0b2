"""The YAML file as a whole; sweeps and storage."""
