"""Files as users brought them, and the manifest of their figures."""

import csv

from tests.shared import shared

FOLDER = shared("real-files")
MANIFEST = list(csv.DictReader((FOLDER / "MANIFEST.tsv").read_text().splitlines(), delimiter="\t"))
