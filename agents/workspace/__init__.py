"""The playground: confined paths, exact edits, and the history of what changed."""
