"""How the benchmarks start aider, which they expect installed elsewhere: `pip install aider-chat==0.86.2`."""

import os
import subprocess
from pathlib import Path

_QUIET = (
    "--yes-always --no-check-update --no-show-release-notes --no-analytics --no-show-model-warnings --no-pretty "
    "--no-fancy-input --no-auto-commits --no-gitignore --no-detect-urls --no-suggest-shell-commands"
)


def aider_command(aider: Path, base_url: str, message: str, *arguments: str) -> list[str]:
    server = ["--model", "openai/local", "--openai-api-base", base_url]
    return [str(aider), *_QUIET.split(), *server, "--message", message, *arguments]


def aider_environment(home: Path) -> dict[str, str]:
    """A home whose cache of model prices is filled, so that aider waits for no download."""
    cache = home / ".aider" / "caches" / "model_prices_and_context_window.json"
    cache.parent.mkdir(parents=True, exist_ok=True)
    cache.write_text('{"none": {}}', "utf-8")
    key = os.environ.get("OPENAI_API_KEY", "none")
    return {
        "PATH": os.environ["PATH"],
        "HOME": str(home),
        "OPENAI_API_KEY": key,
        "LITELLM_LOCAL_MODEL_COST_MAP": "True",
    }


def make_repository(folder: Path) -> None:
    identity = ["-c", "user.name=benchmark", "-c", "user.email=benchmark@localhost"]
    for arguments in (["init", "-q"], ["add", "-A"], [*identity, "commit", "-qm", "Start", "--allow-empty"]):
        subprocess.run(["git", *arguments], cwd=folder, check=True)
