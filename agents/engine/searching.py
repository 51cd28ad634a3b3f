"""Finds the places in the playground that a request is about."""

from collections import defaultdict

from ..errors import UsageError
from ..llm.embeddings import Embedder, choose_embedder, embed_changes, nearest
from ..roles.mentions import is_test_file
from ..workspace.index import Index, Piece, open_index
from ..workspace.tree import walk
from .session import Session

_CANDIDATES = 50
_FUSION_DAMPING = 5
# At about 70 pieces a second on two cores, more than this is a wait that the user must ask for.
_MOST_EMBEDDED_UNASKED = 5000


def ranked(index: Index, embedder: Embedder | None, request: str, most: int) -> list[Piece]:
    """Words and meaning, joined by reciprocal rank. Tests and loose text come after equally good definitions."""
    rankings = [index.search(request, _CANDIDATES)]
    rankings += [nearest(index, embedder, request, _CANDIDATES)] if embedder else []
    scores: defaultdict[Piece, float] = defaultdict(float)
    for ranking in rankings:
        for rank, piece in enumerate(ranking):
            scores[piece] += (0.5 if is_test_file(piece.path) or not piece.name else 1) / (
                _FUSION_DAMPING + rank
            )
    return sorted(scores, key=lambda piece: -scores[piece])[:most]


def search(session: Session, request: str, most: int) -> list[Piece]:
    setting = session.settings.embeddings
    with open_index(session.history.store.folder) as index:
        index.update(walk(session.playground.root))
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
