"""Writes this release's small database to `released/`. See docs/stored-formats.md."""

import lzma
import sqlite3
import tempfile
from contextlib import closing
from pathlib import Path

from phylopower.checksums import digest
from phylopower.version import __version__
from phylopower_backend.services import accounts
from phylopower_store.analyses import clear_old_tasks
from phylopower_store.backup import back_up
from phylopower_store.tables import Credential
from tests.checkout import EXAMPLES, example
from tests.in_process import running_site
from tests.processes import PASSWORD, result_of, submit, upload

RELEASED = Path(__file__).with_name("released")
TOKEN = "the token of every released database"

PAINTED = {"model": "OU", "painting": {"file": "habitats.csv", "column": "habitat"}}
SMALLER = {
    "across_traits": {"replicates": 99},
    "across_trees": {"thin": 4},
    "compare": {"alternative": PAINTED, "interval": "percentile"},
    "fit-ancestral_states": {"maps": 2},
    "shift_power": {"tips": [30], "asymmetry": [1, 3], "replicates": 3, "export_trees": 1},
    "shift_test": {
        "methods": ["medusa", "bisse", "bamm"],
        "replicates": 0,
        "medusa": {"replicates": 20},
        "bamm": {"generations": 2000, "chains": 2, "other_expected_shifts": []},
    },
    "shift_test-BiSSE": {"replicates": 19},
    "shift_test-hidden_states": {"replicates": 19},
    "simulate_trees": {"tips": 30, "replicates": 2},
}


def tables(folder):
    rows = (EXAMPLES / "geospiza_traits.csv").read_text().splitlines()[1:]
    species = [row.partition(",")[0] for row in rows]
    columns = {"habitats.csv": ("habitat", "ground", "tree"), "îles.csv": ("île", "Pinzón", "Wolf")}
    for name, (column, *values) in columns.items():
        lines = [f"{each},{values[index >= 6]}\n" for index, each in enumerate(species)]
        (folder / name).write_text(f"species,{column}\n" + "".join(lines), "utf-8")
    return [folder / name for name in columns]


def fill(site, folder):
    user = accounts.add_user(site.database, "ada", admin=True, password=PASSWORD)
    with site.database.writing() as session:
        secret_hash = digest(TOKEN.encode())
        session.add(
            Credential(user_id=user.id, purpose="token", name="laptop", secret_hash=secret_hash)
        )
    api = site.client(headers={"Authorization": f"Bearer {TOKEN}"})
    api.post("/admin/users", json={"name": "bo"}).raise_for_status()
    uploaded, specs = {}, {}
    for name in sorted(path.stem for path in EXAMPLES.glob("*.json")):
        spec = example(name)
        spec |= {"replicates": 40} | SMALLER.get(name, {})
        if files := tuple(EXAMPLES / spec.pop(key) for key in ("tree", "traits") if key in spec):
            if files not in uploaded:
                uploaded[files] = upload(api, *files, *(tables(folder) if not uploaded else []))
            spec["dataset"] = uploaded[files]
        specs[name], path = spec, submit(api, **spec)
        site.worker.drain()
        result_of(api, path)
        if name == "compare":
            dataset = f"/datasets/{spec['dataset']}"
            saved = {"reading": {"thin": 2}, "paintings": {"Habitat": PAINTED["painting"]}}
            api.patch(dataset, json={"name": "Galápagos finches"} | saved).raise_for_status()
            for shared in (path, dataset):
                api.put(f"{shared}/share").raise_for_status()
    clear_old_tasks(site.database, -1)
    plain = specs["fit"] | {"models": [{"model": "BM"}]}
    api.post(f"{submit(api, **plain)}/cancel").raise_for_status()
    submit(api, **plain)


def main():
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        with running_site(data_dir=folder, login="required") as site:
            fill(site, folder)
            back_up(site.database, folder / "backup")
        with closing(sqlite3.connect(folder / "backup")) as connection:
            connection.execute("VACUUM")
        with (RELEASED / f"{__version__}.db.xz").open("xb") as file:
            file.write(lzma.compress((folder / "backup").read_bytes()))


if __name__ == "__main__":
    main()
