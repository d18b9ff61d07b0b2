"""``python -m hopfield_circuit`` is the ``hopfield`` command."""

import sys

from hopfield_circuit.cli import main

if __name__ == "__main__":
    sys.exit(main())
