"""Runs babycoder as a user would, and keeps what the benchmarks need of the result."""

import json
import os
import shutil
import subprocess
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any

LAUNCHER = [sys.executable, str(Path(__file__).resolve().parents[1] / "babycoder.py")]


def fresh_folder(folder: Path, files: Mapping[str, str]) -> Path:
    """An empty `folder`, and in it a playground that holds `files`."""
    shutil.rmtree(folder, ignore_errors=True)
    playground = folder.resolve() / "playground"
    playground.mkdir(parents=True)
    for name, text in files.items():
        (playground / name).parent.mkdir(parents=True, exist_ok=True)
        (playground / name).write_text(text, "utf-8")
    return playground


def run_babycoder(objective: str, playground: Path, *flags: str) -> dict[str, Any]:
    """The journal stays beside the playground, so that `babycoder report` can show any transcript."""
    done = subprocess.run(
        [*LAUNCHER, "-", "--json", *flags],
        input=objective,
        cwd=playground.parent,
        env={**os.environ, "BABYCODER_HOME": str(playground.parent / "state")},
        capture_output=True,
        encoding="utf-8",
    )
    if not done.stdout.strip() or "Traceback" in done.stderr:
        raise RuntimeError(done.stderr)
    finished = json.loads(done.stdout.strip().rpartition("\n")[2])
    if finished["status"] in ("stopped", "error"):
        raise RuntimeError(f"No result to record: {finished['reason']}")
    usage = finished["usage"]
    return {
        "status": finished["status"],
        "reason": finished["reason"],
        "calls": usage["calls"],
        "tokens": usage["prompt_tokens"] + usage["completion_tokens"],
        "completion_tokens": usage["completion_tokens"],
        "seconds": finished["seconds"],
    }
