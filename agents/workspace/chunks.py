"""Splitting a file by lines."""

from typing import TypedDict

from ..errors import UsageError
from .paths import DEFAULT_PLAYGROUND, Playground, StrPath
from .text import TextFile, split_lines


class Chunk(TypedDict):
    start_line: int
    end_line: int
    code: str


def split_code_into_chunks(
    file_path: StrPath, chunk_size: int = 50, *, playground: StrPath = DEFAULT_PLAYGROUND
) -> list[Chunk]:
    """Runs of `chunk_size` lines, numbered from 1, ends included. Joined, they are the file's text."""
    if type(chunk_size) is not int or chunk_size < 1:
        raise UsageError(f"chunk_size must be a whole number from 1, not {chunk_size!r}.")
    return chunk_lines(
        split_lines(TextFile.read(Playground.at(playground).locate(file_path)).text), chunk_size
    )


def chunk_lines(lines: list[str], chunk_size: int) -> list[Chunk]:
    return [
        Chunk(
            start_line=start + 1,
            end_line=min(start + chunk_size, len(lines)),
            code="".join(lines[start : start + chunk_size]),
        )
        for start in range(0, len(lines), chunk_size)
    ]
