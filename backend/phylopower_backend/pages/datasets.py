"""Adding data, and a data set's page."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from fastapi import APIRouter, Request, Response

from phylopower.analyses.kinds import KINDS
from phylopower.errors import InputError
from phylopower.io.account import ROLE_WORDS, account_section, columns_table
from phylopower.io.dataset import Dataset
from phylopower.io.reading import Reading
from phylopower.report.numbers import rough
from phylopower_backend.dependencies import Caller, OwnDataset, Service, SharedDataset
from phylopower_backend.pages import columns
from phylopower_backend.pages.choices import choices
from phylopower_backend.pages.listings import analyses_page
from phylopower_backend.pages.matters import is_pressing, matters
from phylopower_backend.pages.rendering import render
from phylopower_backend.services import datasets
from phylopower_backend.services.server import Server
from phylopower_backend.services.views import DatasetView
from phylopower_store.tables import DatasetRow

router = APIRouter()

_PASTED = {"tree": "pasted-tree.txt", "traits": "pasted-traits.txt"}
_MOST_PASTED_BYTES = 2**20


class Overview(NamedTuple):
    """What the stored account lacks."""

    dropped: Sequence[str] = ()  # the tips that the reading options leave out
    summaries: Sequence[columns.Summary] = ()
    missing: Sequence[str] = ()


@router.get("/data/new")
def upload(request: Request) -> Response:
    return render(request, "upload.html")


@router.get("/data/{dataset_id}")
def own(
    request: Request, server: Service, user: Caller, row: OwnDataset, kind: str = ""
) -> Response:
    """`kind` is the analysis that the user was on the way to."""
    recent = analyses_page(server, user, dataset=row.id, limit=25).items
    values = {"kind": KINDS.get(kind), "analyses": recent, "pasted": _pasted(server, row)}
    values["saved"] = datasets.pinned_paintings(server, row)
    return _page(request, server, row, f"/api/v1/datasets/{row.id}", owned=True, **values)


@router.get("/shared/datasets/{share}")
def shared(request: Request, server: Service, row: SharedDataset) -> Response:
    api = f"/api/v1/shared/datasets/{row.share}"
    return _page(request, server, row, api, owned=False, kind=None, analyses=[])


def _page(request: Request, server: Server, row: DatasetRow, api: str, **values: Any) -> Response:
    view = datasets.view(row)
    overview = Overview() if view.problem else datasets.examine(server, row, _overview)
    to_settle = matters(view, overview.summaries, list(overview.missing))
    dropped = set(overview.dropped)
    without_row = [tip for tip in view.tips_without_data if tip not in dropped]
    setup = {
        "schema": Reading.model_json_schema(),
        "shown": _open_questions(view),
        "data": choices(server, row),
        "names": _names_to_match(view, without_row),
    }
    return render(
        request,
        "dataset.html",
        dataset=view,
        matters=to_settle,
        blocked=any(matter.blocks for matter in to_settle),
        dropped=len(dropped),
        without_row=len(without_row),
        summaries=overview.summaries,
        logs=[each.column.name for each in overview.summaries if each.wants_logs],
        role_words=ROLE_WORDS,
        rough=rough,
        columns_table=columns_table(view.columns),
        blocks=[] if view.problem else _account_blocks(view, values["owned"]),
        setup=setup,
        api=api,
        **values,
    )


def _overview(data: Dataset) -> Overview:
    dropped = []
    if data.reading.drop_tips:
        try:
            kept = set(data.tree.tip_names)
            dropped = [tip for tip in data.trees.first.tree.tip_names if tip not in kept]
        except InputError:  # the account has a note on what blocks this tree
            pass
    if data.inputs.traits is None:
        return Overview(dropped)
    summaries = columns.summaries(data.trait_table)
    has_bad_cells = any(each.bad_cells for each in summaries)
    missing = columns.missing_spellings(data.trait_table) if has_bad_cells else []
    return Overview(dropped, summaries, missing)


def _account_blocks(view: DatasetView, owned: bool) -> list[Any]:
    """Without what the page shows further up."""
    notes = [note for note in view.notes if not is_pressing(note)]
    rest = {"notes": notes, "columns": [], "suggestions": [] if owned else view.suggestions}
    return account_section(view.model_copy(update=rest)).blocks


def _names_to_match(view: DatasetView, tips: list[str]) -> dict[str, Any] | None:
    """Rows without a tip, those with a likely one first, if any tip is left for them."""
    if not (view.rows_without_tip and tips):
        return None
    free = set(tips)
    likely = {each.row: each.tip for each in view.suggestions if each.tip in free}
    rows = sorted(view.rows_without_tip, key=lambda row: row not in likely)
    return {"rows": [(row, likely.get(row)) for row in rows], "tips": tips}


def _open_questions(view: DatasetView) -> list[str]:
    """The reading options that these files call for. The others are folded away."""
    keys = [view.problem_field, *(note.option for note in view.notes), *view.reading]
    keys += ["sheet"] * (len(view.sheets) > 1) + ["name_column"] * bool(view.columns)
    keys += ["rooted"] * ("outgroup" in keys) + ["outgroup"] * ("rooted" in keys)
    keys += ["tree_number", "burn_in", "thin"] * ((view.trees or 0) > 1)
    return [key for key in Reading.model_fields if key in keys]


def _pasted(server: Server, row: DatasetRow) -> dict[str, str]:
    """Text that was pasted exists nowhere else, so it comes back in its box to be corrected."""
    found: dict[str, str] = {}
    for file in row.files:
        if file.name == _PASTED.get(file.role) and file.size <= _MOST_PASTED_BYTES:
            content = b"".join(datasets.file_content(server, row, file.name).pieces())
            found[file.role] = content.decode(errors="replace")
    return found
