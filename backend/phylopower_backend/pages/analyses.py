"""An analysis's page, whether it is waiting, running, stopped or done, and its bundle."""

import json
import re
from collections.abc import Mapping
from typing import Any

from fastapi import APIRouter, Request, Response
from fastapi.responses import StreamingResponse

from phylopower.analyses.questions import question_of
from phylopower.io.account import Account
from phylopower_backend.api.common import attachment
from phylopower_backend.dependencies import OwnAnalysis, Service, SharedAnalysis
from phylopower_backend.pages.bundle import bundle
from phylopower_backend.pages.questions import carried_in, kind_named
from phylopower_backend.pages.rendering import render
from phylopower_backend.services import analyses, datasets, operations, results
from phylopower_backend.services.server import Server
from phylopower_backend.wording import worded
from phylopower_store.tables import AnalysisRow

router = APIRouter()


@router.get("/analyses/{analysis_id}")
def own(request: Request, server: Service, row: OwnAnalysis) -> Response:
    return _page(request, server, row, f"/api/v1/analyses/{row.id}", owned=True)


@router.get("/shared/analyses/{share}")
def shared(request: Request, server: Service, row: SharedAnalysis) -> Response:
    return _page(request, server, row, f"/api/v1/shared/analyses/{row.share}", owned=False)


@router.get("/analyses/{analysis_id}/bundle.zip")
def download_bundle(server: Service, row: OwnAnalysis) -> Response:
    """Only for the owner: sharing a result does not share the files behind it."""
    result, versions = results.document(server, row), results.versions(server, row)
    content = bundle(row.spec, results.uploads(server, row), result, versions)
    return StreamingResponse(content, 200, attachment(f"{row.name}.zip"), "application/zip")


def _words_in(spec: Mapping[str, Any], data: Account | None) -> list[str]:
    """The columns that the spec mentions. One called "height" is not the glossary's term."""
    words = set(re.findall(r"\w+", json.dumps(list(spec.values()), ensure_ascii=False)))
    return [column.name for column in data.columns if column.name in words] if data else []


def _page(request: Request, server: Server, row: AnalysisRow, api: str, *, owned: bool) -> Response:
    kind, done = kind_named(row.kind), row.status == "done"
    analysis = analyses.view(row)
    data = datasets.find_view(server, row.owner_id, row.dataset_id)
    return render(
        request,
        "analysis.html",
        analysis=analysis,
        kind=kind,
        question=question_of(row.kind),
        report=worded(results.report(server, row), data, row.kind) if done else None,
        own_words=_words_in(analysis.spec, data),
        error=worded(row.error or "", data, row.kind),
        carried=carried_in(analysis.spec) if owned else {},
        files=results.file_names(server, row) if done else [],
        no_workers=row.status == "queued" and not operations.health(server).workers,
        has_draws=done and results.has_draws(server, row),
        replicates=row.spec.get("replicates", kind.spec.model_fields["replicates"].default),
        api=api,
        owned=owned,
    )
