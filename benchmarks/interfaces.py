"""Each kind's example through the library, the command, REST and its page, small and large.

The large input has 20,000 tips and few replicates, so that what an interface adds stands out.
The command is timed in CPU seconds with its start-up; REST and the page in wall time.
"""

import tempfile
import time
from pathlib import Path

import phylopower
from benchmarks.inputs import by_command, high_turnover, moved, shipped, shortened
from benchmarks.measure import cpu_seconds, print_header, print_row
from phylopower.analyses.kinds import KINDS
from tests.processes import Server, result_of, submit, upload

TIPS = 20_000
LONGEST = 2  # estimated seconds
WITH_ERROR = {"model": "OU", "measurement_error": True}


def by_server(server, spec):
    """From the upload to the result, and then for its page."""
    start, keys = time.monotonic(), {k: v for k, v in spec.items() if k not in ("tree", "traits")}
    if "tree" in spec:
        keys["dataset"] = upload(
            server.api, *(Path(spec[k]) for k in ("tree", "traits") if k in spec)
        )
    path = submit(server.api, **keys)
    result_of(server.api, path, 600)
    done = time.monotonic()
    return done - start, server.api.get(
        server.url + path
    ).raise_for_status().elapsed.total_seconds()


def main():
    columns = "Library, s", "Command, s", "Command's peak, MB", "REST, s", "Page, s"
    print_header("Every kind: the example / a large input", "Kind", *columns)
    with tempfile.TemporaryDirectory() as name:
        folder, tree = Path(name), high_turnover(TIPS)
        with Server(data_dir=folder / "data", workers=1) as server:
            by_server(server, shipped("compare"))
            for kind in KINDS:
                figures = []
                large = shortened(moved(kind, tree, folder), LONGEST).spec
                for spec in shipped(kind), large:
                    library = cpu_seconds(lambda s=spec: phylopower.run(s, jobs=1), 1, not figures)
                    figures.append([library, *by_command(spec, folder), *by_server(server, spec)])
                shown = zip(zip(*figures, strict=True), (2, 1, 0, 1, 2), strict=True)
                print_row(
                    f"`{kind}`", *(f"{a:.{places}f} / {b:.{places}f}" for (a, b), places in shown)
                )
        print_header("First runs, which compile, one after another", "Analysis", "CPU, s")
        for label, spec in {
            "`compare`, with its challenges": moved("compare", high_turnover(200), folder),
            "With several searched parameters": shipped("compare") | {"alternative": WITH_ERROR},
            "`find_regimes`": shipped("find_regimes"),
            "`regression`": shipped("regression"),
            "`correlated_evolution`": shipped("correlated_evolution"),
            "`shift_test` by MEDUSA": shipped("shift_test"),
            "By HiSSE": shipped("shift_test") | {"methods": ["hisse"], "replicates": 0},
            "By BAMM": shipped("shift_test") | {"methods": ["bamm"], "replicates": 0},
        }.items():
            first = by_command(spec, folder, NUMBA_CACHE_DIR=str(folder / "cache"))[0]
            print_row(label, f"{first:.0f}")


if __name__ == "__main__":
    main()
