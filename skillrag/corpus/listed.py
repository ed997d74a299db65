"""Passages held in memory, found by id and by file as stored ones are."""

from collections.abc import Iterator, Sequence

from skillrag.trace import Metadata, Passage


class ListedPassages(list[Passage]):
    """A passage belongs to the file that its `source` names, or else to the file `unnamed`."""

    def __init__(self, passages: Sequence[Passage], unnamed: str) -> None:
        super().__init__(passages)
        self._labels = [passage.source.partition(", ")[0] or unnamed for passage in self]
        self._positions = {passage.id: position for position, passage in enumerate(self)}

    def passage(self, id_: str) -> Passage | None:
        return self[self._positions[id_]] if id_ in self._positions else None

    def counts(self) -> dict[str, int]:
        return {label: self._labels.count(label) for label in sorted(set(self._labels))}

    def passages_of(self, label: str) -> list[Passage]:
        return [self[position] for position in self.positions_of([label])]

    def positions_of(self, labels: Sequence[str]) -> list[int]:
        return [position for position, label in enumerate(self._labels) if label in labels]

    def metadata(self) -> Iterator[tuple[int, Metadata]]:
        return ((at, passage.metadata) for at, passage in enumerate(self) if passage.metadata)

    def neighbours(self, id_: str) -> list[Passage]:
        if (position := self._positions.get(id_)) is None:
            return []
        in_file = self.positions_of([self._labels[position]])
        at = in_file.index(position)
        return [self[other] for other in in_file[max(at - 1, 0) : at + 2] if other != position]
