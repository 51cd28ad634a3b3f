"""What every memory store does."""

from typing import Literal, Protocol

from ..errors import BabycoderError

Term = Literal["short", "long"]
TIMEOUT_SECONDS = 3


class StoreDown(BabycoderError):
    pass


class Store(Protocol):
    """Texts by key, on named shelves. `expires` is a Unix time. Every fault is a `StoreDown`."""

    def put(self, shelf: str, key: str, text: str, expires: float) -> None: ...

    def get(self, shelf: str, key: str) -> str | None: ...

    def all(self, shelf: str) -> dict[str, str]: ...

    def delete(self, shelf: str, key: str) -> None: ...

    def close(self) -> None: ...
