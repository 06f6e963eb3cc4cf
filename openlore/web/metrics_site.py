"""The metrics port."""

from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from twisted.web.resource import Resource
from twisted.web.server import Request, Site

from openlore.base.metrics import Metrics


class _Scrape(Resource):
    isLeaf = True

    def __init__(self, metrics: Metrics) -> None:
        super().__init__()
        self._metrics = metrics

    def render_GET(self, request: Request) -> bytes:
        request.setHeader("content-type", CONTENT_TYPE_LATEST)
        return generate_latest(self._metrics.registry)


class MetricsSite(Site):
    """Serves /metrics to anybody, in Prometheus's format."""

    noisy = False

    def __init__(self, metrics: Metrics) -> None:
        root = Resource()
        root.putChild(b"metrics", _Scrape(metrics))
        super().__init__(root, timeout=30)

    def log(self, request: object) -> None:
        """A scrape every few seconds is not news."""
