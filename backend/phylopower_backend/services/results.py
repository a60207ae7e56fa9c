"""Reading what a finished analysis left."""

from collections.abc import Iterator

from fastapi import HTTPException

from phylopower.report.document import Report
from phylopower.report.spreadsheet import pieces_csv
from phylopower_backend.services import analyses
from phylopower_backend.services.server import Server
from phylopower_store import blobs, results
from phylopower_store.blobs import Blob
from phylopower_store.tables import AnalysisRow, FileRow


def document(server: Server, row: AnalysisRow) -> Blob:
    """The result as JSON, exactly as it was first written."""
    return _find(server, row, results.RESULT)


def versions(server: Server, row: AnalysisRow) -> Blob:
    """Of Python and the libraries on the worker that finished the analysis, as JSON."""
    return _find(server, row, results.VERSIONS)


def report(server: Server, row: AnalysisRow) -> Report:
    return Report.model_validate_json(b"".join(_find(server, row, results.REPORT).pieces()))


def draws_csv(server: Server, row: AnalysisRow) -> Iterator[str]:
    stored = server.database, _done(row).id
    return pieces_csv(results.draw_names(*stored), results.draws(*stored))


def has_draws(server: Server, row: AnalysisRow) -> bool:
    return bool(results.draw_names(server.database, _done(row).id))


def file_names(server: Server, row: AnalysisRow) -> list[str]:
    return results.file_names(server.database, _done(row).id)


def file(server: Server, row: AnalysisRow, name: str) -> Blob:
    return _find(server, row, results.FILES + name)


def uploads(server: Server, row: AnalysisRow) -> dict[FileRow, Blob]:
    """The files as they were when the analysis was submitted."""
    files = analyses.files_of(server, row)
    return {file: blobs.of_upload(server.database, file) for file in files}


def _find(server: Server, row: AnalysisRow, name: str) -> Blob:
    if (blob := results.find(server.database, _done(row).id, name)) is None:
        raise HTTPException(404, "The result has no such file.")
    return blob


def _done(row: AnalysisRow) -> AnalysisRow:
    if row.status == "failed":
        raise HTTPException(409, f"This analysis failed, so it has no result. {row.error}")
    if row.status != "done":
        raise HTTPException(409, f"This analysis is {row.status}, so it has no result yet.")
    return row
