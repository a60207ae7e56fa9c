"""A result's tree in the tree viewer."""

from typing import Any

from fastapi import APIRouter, HTTPException, Request, Response
from fastapi.responses import JSONResponse

from phylopower.report.document import Figure
from phylopower.report.tree_figure import SHADES
from phylopower.report.whole_tree import TreeView
from phylopower_backend.dependencies import OwnAnalysis, Service, SharedAnalysis
from phylopower_backend.pages.rendering import render
from phylopower_backend.services import analyses, paintings, results
from phylopower_backend.services.server import Server
from phylopower_store.tables import AnalysisRow

router = APIRouter()


def _view(server: Server, row: AnalysisRow, key: str) -> TreeView:
    for section in results.report(server, row).sections:
        for block in section.blocks:
            if isinstance(block, Figure) and block.viewer and block.viewer.key == key:
                return block.viewer
    raise HTTPException(404, "The result has no such tree.")


def _has_clades(view: TreeView) -> bool:
    """Whether there is anything to save as a painting."""
    tree = view.tree
    return bool(view.painting or (tree.pins if tree.values else len(set(tree.regime or ())) > 1))


def _pinned(server: Server, row: AnalysisRow, view: TreeView) -> dict[str, Any] | None:
    """The analysis's own painting, tied to the tree that it read. The data set's may differ now."""
    if view.painting is None:
        return None
    files, reading = analyses.files_of(server, row), analyses.reading_in(row.spec)
    painting = {"": view.painting.model_dump(exclude_defaults=True)}
    pinned: dict[str, Any] = paintings.pin(server, files, reading, painting)[""]
    return pinned


def _found_in(spec: Any) -> str | None:
    """The trait that chose any of the spec's paintings, which a copy of one must not forget."""
    if isinstance(spec, dict):
        return spec.get("found_in") or _found_in(list(spec.values()))
    return next(filter(None, map(_found_in, spec)), None) if isinstance(spec, list) else None


def _add_pages(path: str, readable: Any, *, owned: bool) -> None:
    @router.get(f"{path}/trees/{{key}}")
    def page(request: Request, server: Service, row: readable, key: str) -> Response:
        view = _view(server, row, key)
        return render(
            request,
            "tree.html",
            analysis={"name": row.name, "dataset": row.dataset_id},
            result=request.scope["path"].rpartition("/trees/")[0],
            view=view,
            shades=SHADES,
            can_save=owned and row.dataset_id is not None and _has_clades(view),
        )

    @router.get(f"{path}/trees/{{key}}/layers")
    def layers(server: Service, row: readable, key: str) -> Response:
        view = _view(server, row, key)
        shown = view.model_dump(mode="json", include={"tree", "scale_title"})
        if owned:
            shown |= {"painting": _pinned(server, row, view), "found_in": _found_in(row.spec)}
        return JSONResponse(shown)


_add_pages("/analyses/{analysis_id}", OwnAnalysis, owned=True)
_add_pages("/shared/analyses/{share}", SharedAnalysis, owned=False)
