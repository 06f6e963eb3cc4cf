"""The Prometheus metrics. No label takes a client's text."""

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram

_BUCKETS = (0.001, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30)


class Metrics:
    def __init__(self) -> None:
        self.registry = CollectorRegistry()
        self.connections = self._gauge("connections", "Open SSH connections")
        self.connections_opened = self._counter("connections_opened", "SSH connections accepted")
        self.sessions = self._gauge("sessions", "Open sessions", "door")
        self.sessions_opened = self._counter("sessions_opened", "Sessions opened", "door")
        self.commands = self._counter("commands", "Commands run", "name", "status")
        self.unknown_commands = self._counter("unknown_commands", "Commands not found", "name")
        self.unsupported_options = self._counter(
            "unsupported_options", "Options refused", "name", "option"
        )
        self.duration = Histogram(
            "openlore_command_duration_seconds",
            "Time from receiving a command line to its end",
            ["door"],
            buckets=_BUCKETS,
            registry=self.registry,
        )
        self.bytes = self._counter("bytes", "Bytes to and from commands", "stream")
        self.limits_hit = self._counter("limits_hit", "Times that a limit was hit", "limit")
        self.workers = self._gauge("workers", "Worker processes")
        self.processor_time = self._counter("worker_cpu_seconds", "Processor time of commands")
        self.workers_started = self._counter("workers_started", "Workers started")
        self.queue_wait = Histogram(
            "openlore_queue_wait_seconds",
            "Time that a command waited for a worker",
            buckets=_BUCKETS,
            registry=self.registry,
        )
        self.queued = self._gauge("queued_commands", "Commands waiting for a worker")
        self.worker_restarts = self._counter("worker_restarts", "Workers killed or crashed")
        self.changes = self._counter("changes", "Changes asked for", "action", "outcome")

    def _counter(self, name: str, about: str, *labels: str) -> Counter:
        return Counter(f"openlore_{name}", about, labels, registry=self.registry)

    def _gauge(self, name: str, about: str, *labels: str) -> Gauge:
        return Gauge(f"openlore_{name}", about, labels, registry=self.registry)
