"""Lists of analyses, as pages show them."""

from typing import Any

from phylopower_backend.services import analyses, datasets
from phylopower_backend.services.server import Server
from phylopower_backend.services.views import AnalysisView, Page
from phylopower_backend.wording import worded
from phylopower_store.tables import User


def analyses_page(server: Server, user: User, **query: Any) -> Page[AnalysisView]:
    page = analyses.page(server, user, **query)
    return page.model_copy(update={"items": [_worded(server, user, each) for each in page.items]})


def _worded(server: Server, user: User, analysis: AnalysisView) -> AnalysisView:
    """Few verdicts name a key, and only for those are the data's own names read."""
    if worded(analysis.verdict, None, analysis.kind) == analysis.verdict:
        return analysis
    data = datasets.find_view(server, user.id, analysis.dataset)
    verdict = worded(analysis.verdict, data, analysis.kind)
    return analysis.model_copy(update={"verdict": verdict})
