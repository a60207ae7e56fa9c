"""A worker that leaves while it is claiming a task."""

import threading
from types import SimpleNamespace

from phylopower_worker import loop


def test_it_hands_back_only_after_the_claim_has_landed(monkeypatch):
    order = []

    def claim(*_):
        leaving.start()
        leaving.join(0.1)
        order.append("claimed")

    monkeypatch.setattr(loop.tasks, "claim", claim)
    monkeypatch.setattr(loop.workers, "leave", lambda *_: order.append("handed back"))
    worker = loop.Worker(None, SimpleNamespace(sweep_seconds=1, lease_seconds=60), "worker")
    leaving = threading.Thread(target=worker.leave)
    worker.step()
    leaving.join()
    assert not worker.step()
    assert order == ["claimed", "handed back"]
