"""Counting tokens: with tiktoken once its vocabulary is cached, by estimate until then."""

import contextlib
import os
import re
import threading
from collections.abc import Callable
from functools import cache
from pathlib import Path

_VOCABULARY = "o200k_base"
# tiktoken fails on very long runs of one character.
_SLICE = 20_000
_PIECE = re.compile(r" ?[A-Z]?[a-z]{1,7}| ?[A-Z]{1,3}|\d|\s{1,12}| ?[!-/:-@\[-`{-~]{1,2}|.")


def estimate_tokens(text: str) -> int:
    """Errs high for large vocabularies, and is near the mark for the small ones of local models."""
    wide = (len(text.encode("utf-8", "replace")) - len(text)) // 4
    return _PIECE.subn("", text)[1] + wide


class TokenCounter:
    def __init__(self, cache_folder: Path, *, uses_openai_vocabulary: bool) -> None:
        self._folder = Path(os.environ.get("TIKTOKEN_CACHE_DIR") or cache_folder)
        self._count: Callable[[str], int] = estimate_tokens
        if uses_openai_vocabulary:
            # Loading takes a while and downloading has no time limit, so no prompt waits for either.
            threading.Thread(target=self._load, daemon=True).start()

    def __call__(self, text: str) -> int:
        return sum(self._count(text[start : start + _SLICE]) for start in range(0, len(text), _SLICE))

    def _load(self) -> None:
        with contextlib.suppress(Exception):
            self._count = _tiktoken_counter(self._folder)


@cache
def _tiktoken_counter(folder: Path) -> Callable[[str], int]:
    os.environ["TIKTOKEN_CACHE_DIR"] = str(folder)
    import tiktoken

    encoding = tiktoken.get_encoding(_VOCABULARY)
    return lambda text: len(encoding.encode(text, disallowed_special=()))
