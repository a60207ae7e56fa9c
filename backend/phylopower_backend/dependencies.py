"""What a route can ask for. A row that a route is handed is one that its caller may read."""

from typing import Annotated

from fastapi import Depends, Header, HTTPException, Request

from phylopower_backend.services import datasets, owned
from phylopower_backend.services.server import Server
from phylopower_store.tables import AnalysisRow, DatasetRow, User


async def _server(request: Request) -> Server:
    return request.app.state.server


async def _caller(request: Request) -> User:
    if request.state.user is None:
        raise HTTPException(401, "Log in first.", {"WWW-Authenticate": "Bearer"})
    return request.state.user


Service = Annotated[Server, Depends(_server)]
Caller = Annotated[User, Depends(_caller)]


async def _admin(user: Caller) -> User:
    if not user.admin:
        raise HTTPException(403, "Only an admin may do this.")
    return user


def _own_dataset(server: Service, user: Caller, dataset_id: str) -> DatasetRow:
    return datasets.refreshed(server, owned.get(server, DatasetRow, user, dataset_id))


def _own_analysis(server: Service, user: Caller, analysis_id: str) -> AnalysisRow:
    return owned.get(server, AnalysisRow, user, analysis_id)


def _shared_dataset(server: Service, share: str) -> DatasetRow:
    return datasets.refreshed(server, owned.shared(server, DatasetRow, share))


def _shared_analysis(server: Service, share: str) -> AnalysisRow:
    return owned.shared(server, AnalysisRow, share)


Admin = Annotated[User, Depends(_admin)]
OwnDataset = Annotated[DatasetRow, Depends(_own_dataset)]
OwnAnalysis = Annotated[AnalysisRow, Depends(_own_analysis)]
SharedDataset = Annotated[DatasetRow, Depends(_shared_dataset)]
SharedAnalysis = Annotated[AnalysisRow, Depends(_shared_analysis)]

IdempotencyKey = Annotated[
    str | None,
    Header(
        min_length=1,
        max_length=200,
        description="Send the same key again, and the first request's item comes back.",
    ),
]
