"""Which nodes must wait, so that a node where branches meet runs once, after all that were taken."""

from collections.abc import Collection

from .file import START, Graph


class Joins:
    """A node waits for every pending node that can still lead to it in this round.

    A path through a node that all its paths from START share (a dominator) belongs to a cycle's next round.
    """

    def __init__(self, graph: Graph) -> None:
        self._sources: dict[str, set[str]] = {node.name: set() for node in graph.node} | {START: set()}
        targets = {
            source: [e.name for e in edges if e.name in self._sources] for source, edges in graph.edge.items()
        }
        self._dominators, changed = {START: {START}}, [START]
        while changed:
            source = changed.pop()
            for target in targets.get(source, ()):
                self._sources[target].add(source)
                through = self._dominators[source] | {target}
                if (shared := self._dominators.get(target, through) & through) != self._dominators.get(
                    target
                ):
                    self._dominators[target] = shared
                    changed.append(target)
        self._upstream = {name: self._leading_to(name) for name in self._dominators}

    def _leading_to(self, name: str) -> set[str]:
        found: set[str] = set()
        frontier = [name]
        while frontier:
            new = self._sources[frontier.pop()] - found
            found |= new
            frontier += new - self._dominators[name]
        return found

    def ready(self, pending: Collection[str]) -> list[str]:
        def waits(name: str) -> bool:
            return any(
                other in self._upstream[name] and name not in self._upstream[other] for other in pending
            )

        return [name for name in pending if not waits(name)] or list(pending)
