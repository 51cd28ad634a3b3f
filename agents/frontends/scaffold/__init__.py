"""`babycoder new`: a small app around a workflow, made from the template folder."""

import argparse
import os
import re
from pathlib import Path

from ...errors import StorageError, UsageError
from ...settings import Settings

_TEMPLATE = Path(__file__).with_name("template")


def new(settings: Settings, arguments: argparse.Namespace) -> int:
    folder = Path(os.path.abspath(arguments.name))
    if not re.fullmatch(r"\w[\w.-]{0,99}", folder.name) or folder.name == "runs":
        raise UsageError(
            "The name appears in a URL, so it may hold only letters, digits, _ - and ., and cannot be `runs`."
        )
    try:
        if folder.exists() and not (folder.is_dir() and not any(folder.iterdir())):
            raise UsageError(f"{arguments.name} already exists. Choose another name.")
        for source in _TEMPLATE.rglob("*.txt"):
            target = folder / str(source.relative_to(_TEMPLATE).with_suffix("")).replace("dot-", ".")
            target.parent.mkdir(parents=True, exist_ok=True)
            target.write_text(source.read_text("utf-8").replace("APP_NAME", folder.name), "utf-8")
    except OSError as error:
        raise StorageError.caused_by(error, f"create {folder}") from None
    print(
        f"Made {arguments.name}. In that folder:",
        '  babycoder flow workflow.yaml "Hello"',
        "  babycoder serve --workflow workflow.yaml",
        "  python -m unittest",
        sep="\n",
    )
    return 0
