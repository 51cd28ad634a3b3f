"""Finds the places in the playground that a request is about."""

from collections import defaultdict

from ..errors import UsageError
from ..llm.embeddings import Embedder, choose_embedder, embed_changes, nearest
from ..roles.mentions import is_test_file
from ..workspace.index import Index, Piece, open_index
from .session import Session

_CANDIDATES = 50
_FUSION_DAMPING = 5
# One shared core embeds about 15 pieces a second, so more than this is a wait that the user must ask for.
_MOST_EMBEDDED_UNASKED = 3000


def _prior(piece: Piece) -> float:
    """Both searches favour short texts, but a request is seldom about a test, loose text or a one-liner."""
    if is_test_file(piece.path) or not piece.name:
        return 0.5
    return 0.6 if piece.end - piece.start <= 4 else 1


def ranked(index: Index, embedder: Embedder | None, request: str, most: int) -> list[Piece]:
    """Words and meaning, joined by reciprocal rank."""
    rankings = [index.search(request, _CANDIDATES)]
    rankings += [nearest(index, embedder, request, _CANDIDATES)] if embedder else []
    scores: defaultdict[Piece, float] = defaultdict(float)
    for ranking in rankings:
        for rank, piece in enumerate(ranking):
            scores[piece] += _prior(piece) / (_FUSION_DAMPING + rank)
    # Overloads share a name, and one of them stands for all.
    best: dict[tuple[str, str | int], Piece] = {}
    for piece in sorted(scores, key=lambda piece: -scores[piece]):
        best.setdefault((piece.path, piece.name or piece.start), piece)
    return list(best.values())[:most]


def search(session: Session, request: str, most: int) -> list[Piece]:
    setting = session.settings.embeddings
    with open_index(session.history.store.folder) as index:
        index.update(session.tree)
        embedder = choose_embedder(setting, session.model)
        waiting = len(index.unembedded(embedder.name)) if embedder else 0
        if embedder and (setting != "auto" or waiting <= _MOST_EMBEDDED_UNASKED):
            if waiting > 200:
                session.inform(
                    f"Embedding {waiting:,} pieces of code with {embedder.name}; later runs reuse them."
                )
            try:
                embed_changes(index, embedder, session.model.budget.check)
                return ranked(index, embedder, request, most)
            except UsageError as problem:
                session.warn(f"Searching by words alone: {problem}")
        return ranked(index, None, request, most)
