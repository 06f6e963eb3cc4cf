"""The order in which waiting commands get a worker.

Clients take turns. One client may be a whole office of anonymous agents, so its commands are
ordered too: each is put back by what its text cost last time, times the number of commands that
its connection or its text already has under way. Being put back is bounded, so none starves.
"""

from bisect import insort
from collections import OrderedDict
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from operator import attrgetter

from attrs import define, field, frozen
from twisted.internet.defer import Deferred

from openlore.session.pool.link import WorkerLink

_UNKNOWN_COST = 0.01
_HIGHEST_COST = 0.1
_DELAY_PER_COST = 10
_LONGEST_DELAY = 3
_COSTS_KEPT = 4096

_due = attrgetter("due")


@frozen
class WorkerRequest:
    """Who wants a worker, and for what."""

    #: A principal, or the address of anonymous callers.
    client: str
    connection: Hashable
    #: A hash of the command.
    text: int
    #: Commands that share either of these are likely to be one agent's.
    group_keys: tuple[int, int] = field(init=False)

    @group_keys.default
    def _group_keys(self) -> tuple[int, int]:
        return hash((self.client, "on", self.connection)), hash((self.client, self.text))


@define(eq=False)
class QueueEntry:
    """One command in the waitlist."""

    request: WorkerRequest
    granted: Deferred[WorkerLink]
    #: Stops the command, to free its worker.
    evict: Callable[[], None]
    #: When it began to wait, and later when it began to run.
    since: float
    due: float = 0


class UsageCounts:
    """Counts requests by client and by group."""

    def __init__(self) -> None:
        self._counts: dict[Hashable, int] = {}

    def add(self, request: WorkerRequest, change: int = 1) -> None:
        counts = self._counts
        for key in (request.client, *request.group_keys):
            if count := counts.get(key, 0) + change:
                counts[key] = count
            else:
                del counts[key]

    def of_client(self, request: WorkerRequest) -> int:
        return self._counts.get(request.client, 0)

    def groups_with(self, least: int) -> set[Hashable]:
        return {key for key, count in self._counts.items() if count >= least}

    def of_group(self, request: WorkerRequest) -> int:
        connection, text = request.group_keys
        return max(self._counts.get(connection, 0), self._counts.get(text, 0))


class Waitlist:
    """The commands that wait for a worker, in one queue for each client."""

    def __init__(self) -> None:
        self.running = UsageCounts()
        self.waiting = UsageCounts()
        self._queues: dict[str, list[QueueEntry]] = {}
        self._size = 0
        self._costs: OrderedDict[Hashable, float] = OrderedDict()

    def __len__(self) -> int:
        return self._size

    def __iter__(self) -> Iterator[QueueEntry]:
        return (entry for queue in self._queues.values() for entry in queue)

    def queues(self) -> Iterable[Sequence[QueueEntry]]:
        """One for each client; the one whose turn it is comes first."""
        return self._queues.values()

    def add(self, entry: QueueEntry) -> None:
        request = entry.request
        under_way = 1 + self.running.of_group(request) + self.waiting.of_group(request)
        cost = self._costs.get((request.client, request.text), _UNKNOWN_COST)
        entry.due = entry.since + min(under_way * cost * _DELAY_PER_COST, _LONGEST_DELAY)
        insort(self._queues.setdefault(request.client, []), entry, key=_due)
        self.waiting.add(request)
        self._size += 1

    def remove(self, entry: QueueEntry) -> None:
        client = entry.request.client
        self._queues[client].remove(entry)
        if not self._queues[client]:
            del self._queues[client]
        self.waiting.add(entry.request, -1)
        self._size -= 1

    def start(self, entry: QueueEntry, now: float) -> None:
        """Note that it has a worker, and move its client to the back."""
        self.remove(entry)
        if (client := entry.request.client) in self._queues:
            self._queues[client] = self._queues.pop(client)
        self.running.add(entry.request)
        entry.since = now

    def finish(self, entry: QueueEntry, now: float) -> None:
        request = entry.request
        self.running.add(request, -1)
        self._costs[request.client, request.text] = min(now - entry.since, _HIGHEST_COST)
        self._costs.move_to_end((request.client, request.text))
        if len(self._costs) > _COSTS_KEPT:
            self._costs.popitem(last=False)

    def wait_of(self, client: str, now: float) -> float:
        """How long the client's next command has waited."""
        return now - self._queues[client][0].since if client in self._queues else 0

    def last_of_longest_queue(self) -> QueueEntry:
        """The last of the client that has most waiting."""
        return max(self._queues.values(), key=len)[-1]
