"""Every sort of analysis with default settings, on 20 to 20,000 tips, beside its estimate of time.

A cell is CPU seconds in the library, with the report, and then the estimate as a multiple of them.
A star marks a run with fewer replicates than the default. Arguments name the rows to run.
"""

import sys
import tempfile
from functools import partial
from pathlib import Path

import phylopower
from benchmarks.inputs import ROWS, high_turnover, moved, shipped, shortened
from benchmarks.measure import cpu_seconds, print_header, print_row
from phylopower import library
from phylopower.errors import InputError
from phylopower.trees.reshape import canonical
from tests.shared import SHARED
from tests.trait_cases import ladder

LONGEST = 8  # estimated seconds, past which replicates are cut
SKIPPED = 120  # estimated seconds with the fewest replicates
TOO_QUICK = 0.2  # seconds, below which reading and reporting outweigh the work that is estimated
REAL = {
    "Whales": "whales_bamm.tre",
    "Ungulates": "ungulates.tree",
    "Fishes": "fish_pl_large.tre",
}


def trees():
    found = {f"{tips:,} tips": high_turnover(tips) for tips in (20, 200, 2000, 20_000)}
    found["A ladder, 1,000"] = canonical(ladder(1000))[0]
    for label, name in REAL.items():
        if (path := SHARED / "real-files" / name).exists():
            tree = library.load(shipped("recovery"), tree=path)[1].tree
            found[f"{label}, {tree.n_tips:,}"] = canonical(tree.scaled(1 / tree.height))[0]
    return found


def with_report(spec):
    phylopower.run(spec, jobs=1).report()


def cell(spec):
    try:
        spec, estimate, is_whole = shortened(spec, LONGEST)
        if estimate > SKIPPED:
            return "not run"
        seconds = cpu_seconds(partial(with_report, spec), 1, warm=estimate < 1)
    except InputError as error:
        print(error, file=sys.stderr)
        return "refused"
    ratio = f" ({estimate / seconds:.1f})" if max(seconds, estimate) > TOO_QUICK else ""
    return f"{seconds:.2g}{'' if is_whole else '*'}{ratio}"


def main():
    shapes = trees()
    print_header("Default analyses: CPU seconds (estimated / measured)", "Analysis", *shapes)
    with tempfile.TemporaryDirectory() as folder:
        for label in sys.argv[1:] or ROWS:
            name, keys = ROWS[label]
            with_report(shipped(name) | keys)  # loads the kernels
            specs = (moved(name, tree, Path(folder)) | keys for tree in shapes.values())
            print_row(label, *map(cell, specs))


if __name__ == "__main__":
    main()
