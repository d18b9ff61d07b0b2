"""The sums along a grid of amplifiers."""

import numpy as np
from scipy import sparse


def line_sums(rows: int, columns: int) -> sparse.csr_array:
    """``B``, such that ``B V`` sums each row and then each column of a grid in row-major order."""
    across = sparse.kron(sparse.eye_array(rows), np.ones((1, columns)), "csr")
    down = sparse.kron(np.ones((1, rows)), sparse.eye_array(columns), "csr")
    return sparse.csr_array(sparse.vstack([across, down]))
