"""What programs and stored data rely on. A failure here is a broken promise, not a test to update."""

import inspect
import re
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import babycoder
from agents.engine.checks.examples import read_examples
from agents.workspace.paths import Playground

from .conftest import ROOT
from .scripted import code

FORMATS = Path(__file__).parent / "formats"
PARAMETERS = {
    "run": "objective on_event options",
    "execute_command": "command timeout playground sandbox allow_network",
    "execute_command_string": "command playground options",
    "execute_command_json": "command_json playground options",
    "save_code_to_file": "code file_path overwrite playground",
    "split_code_into_chunks": "file_path chunk_size playground",
    "refactor_code": "modified_code file_path playground",
    "main": "argv",
}


def block(page, tag):
    return re.search(rf"```{tag}\n(.*?)```", (ROOT / "docs" / page).read_text("utf-8"), re.DOTALL)[1]


def test_exported_names_and_their_parameters():
    assert set(babycoder.__all__) >= {*PARAMETERS, "BabycoderError"}
    for name, parameters in PARAMETERS.items():
        assert [
            p for p in inspect.signature(getattr(babycoder, name)).parameters if p in parameters.split()
        ] == parameters.split()


def test_a_version_1_history_opens_resumes_and_undoes(bench):
    """The fixture is a run that wrote log and a.txt, then stopped for want of credit before b.txt."""
    bench.write({"log": "old\nnew\n", "a.txt": "a\n"})
    for path in bench.playground.iterdir():
        path.chmod(0o644)
    folder = Playground.at(bench.playground).state_folder(bench.home)
    folder.mkdir(parents=True)
    with closing(sqlite3.connect(folder / "history.sqlite")) as database:
        database.executescript((FORMATS / "history-1.sql").read_text("utf-8"))
    assert "stopped" in bench.cli("runs").stdout and " old\n+new\n" in bench.cli("diff").stdout
    assert "Keep notes" in bench.cli("report", "--output", "-").stdout
    bench.model.say(code("b", ""))
    assert bench.cli("resume", "--json").returncode == 0
    assert (bench.events[-1]["status"], bench.events[-1]["usage"]["calls"], len(bench.model.requests)) == (
        "verified",
        3,
        1,
    )
    assert bench.cli("undo").returncode == 0 and (bench.files(), bench.read("log")) == (["log"], "old\n")


def test_a_version_1_plan_runs(bench):
    bench.write({"main.py": "def old():\n    pass\n"})
    bench.model.say(code("def area(w, h):\n    return w * h"), code("def main():\n    print(area(2, 3))"))
    result = babycoder.run("Go", plan=shutil.copy(FORMATS / "plan-1.json", "."), no_check=True)
    assert result.files == ["main.py", "shapes.py"] and (bench.playground / "data").is_dir()
    assert "from shapes import area" in bench.read("main.py") and "old" not in bench.read("main.py")


def test_the_examples_in_the_docs_work(bench):
    exec(block("python.md", "python"), {})
    examples = read_examples(block("verdicts.md", "text"))
    assert (len(examples.python), len(examples.shell), examples.unreadable) == (5, 1, [])
    assert bench.run(plan=block("plans-and-edits.md", "json"), plan_only=True).exit_code == 0
