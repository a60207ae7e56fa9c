"""The command's peak memory on 100,000 tips, when it is offered many threads.

Replicates are simulated a few at a time, so the fewest need about as much memory as the default.
Arguments name the rows to run.
"""

import sys
import tempfile
from pathlib import Path

from benchmarks.inputs import FEWEST, ROWS, by_command, high_turnover, moved, shipped
from benchmarks.measure import print_header, print_row

TIPS, JOBS = 100_000, 64
USUAL = [
    "compare",
    "model_set",
    "regression",
    "find_regimes",
    "compare, a character",
    "correlated_evolution",
    "MEDUSA",
]


def main():
    tree = high_turnover(TIPS)
    print_header(f"{TIPS:,} tips and {FEWEST} replicates", "Analysis", "CPU, s", "Peak, MB")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for label in sys.argv[1:] or USUAL:
            example, keys = ROWS[label]
            by_command(shipped(example) | keys, folder)  # compiles the kernels
            spec = moved(example, tree, folder) | keys | {"replicates": FEWEST}
            seconds, peak = by_command(spec, folder, JOBS)
            print_row(label, f"{seconds:.0f}", f"{peak:.0f}")


if __name__ == "__main__":
    main()
