"""Parts and their values: compiling them to a circuit, and realizing a circuit as parts."""
