"""The checkout's folder and its examples."""

import json
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
EXAMPLES = ROOT / "examples"
FINCHES = EXAMPLES / "geospiza.nwk", EXAMPLES / "geospiza_traits.csv"


def example(kind):
    """The kind's example spec. The files that it names are in `EXAMPLES`."""
    return json.loads((EXAMPLES / f"{kind}.json").read_text("utf-8"))
