"""Transfers that flow at their max-min fair rates. Those of one route are alike, and cost as much as one."""

import heapq
import math
from collections.abc import Sequence

# The index of the port that sends and of the one that receives, and the most that one transfer may get.
Path = tuple[int, int, float]


class _Route:
    """Each transfer has had `served` data since it fell idle. `ends` is a heap of what is enough."""

    __slots__ = ("down", "end", "ends", "limit", "rate", "served", "up")

    def __init__(self, path: Path) -> None:
        self.up, self.down, self.limit = path
        self.ends: list[tuple[float, int]] = []
        self.served = self.rate = self.end = 0.0


class Network:
    """`ports` has the capacity of each, and every path has a finite one."""

    def __init__(self, ports: Sequence[float]) -> None:
        self._ports, self._now, self._stale = ports, 0.0, False
        self._routes: dict[Path, _Route] = {}
        self._next_end = math.inf

    def send(self, path: Path, size: float, transfer: int) -> None:
        route = self._routes.get(path) or self._routes.setdefault(path, _Route(path))
        heapq.heappush(route.ends, (route.served + size, transfer))
        self._stale = True

    def next_end(self) -> float:
        """When the next transfer ends, unless another begins before."""
        if self._stale:
            self._share_out()
            self._stale, self._next_end = False, math.inf
            for route in self._routes.values():
                route.end = end = self._now + max(route.ends[0][0] - route.served, 0) / route.rate
                if end < self._next_end:
                    self._next_end = end
        return self._next_end

    def advance(self, now: float) -> list[int]:
        """Goes to a moment that is no later than `next_end`, and returns the transfers that end then."""
        passed, self._now, ended = now - self._now, now, []
        for path, route in list(self._routes.items()):
            if route.end > now:
                route.served += route.rate * passed
                continue
            route.served, self._stale = route.ends[0][0], True
            while route.ends and route.ends[0][0] <= route.served:
                ended.append(heapq.heappop(route.ends)[1])
            if not route.ends:
                del self._routes[path]
        return ended

    def loads(self) -> list[float]:
        """What flows through each port, at the rates of the last `next_end`."""
        loads = [0.0] * len(self._ports)
        for route in self._routes.values():
            for port in route.up, route.down:
                loads[port] += route.rate * len(route.ends)
        return loads

    def _share_out(self) -> None:
        """Progressive filling: the port with the least to give each transfer fixes their rates, and so on."""
        users: dict[int, int] = {}
        through: dict[int, list[_Route]] = {}
        for route in self._routes.values():
            route.rate, count = 0.0, len(route.ends)
            for port in route.up, route.down:
                if port in users:
                    users[port] += count
                    through[port].append(route)
                else:
                    users[port], through[port] = count, [route]
        spare = {port: self._ports[port] for port in users}
        share = {port: spare[port] / count for port, count in users.items()}
        limited = sorted(
            (one for one in self._routes.values() if one.limit < math.inf), key=lambda one: -one.limit
        )
        while share:
            port = min(share, key=share.__getitem__)
            rate, fixed = share[port], through[port]
            if limited and limited[-1].limit <= rate:
                rate, fixed = limited[-1].limit, [limited.pop()]
            for route in fixed:
                if not route.rate:
                    route.rate, count = rate, len(route.ends)
                    for port in route.up, route.down:
                        users[port] -= count
                        spare[port] -= rate * count
                        if users[port]:
                            share[port] = spare[port] / users[port]
                        else:
                            del share[port]
