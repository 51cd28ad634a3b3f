"""Kills a run at a seeded point, resumes it, and says what went wrong. Shared with benchmarks/kills.py."""

import json
import os
import random
import subprocess
import sys
import time
from pathlib import Path

from .scripted import Say, code, plan, prompt_of

LAUNCHER = [sys.executable, str(Path(__file__).resolve().parents[1] / "babycoder.py")]
OLD = "def half(x):\n    return x\n"
WANTED = {
    "old.py": "def half(x):\n    return x / 2\n",
    "a.py": "def f(x):\n    return x + 1\n",
    "b.txt": "bee\n",
    "log": "start\none\ntwo\nthree\n",
}
FIRST_TRY = "def f(x):\n    return x\n"
PLAN = plan(
    {"command": "echo one >> log; sleep 0.05; echo two >> log"},
    "a.py",
    "old.py",
    "b.txt",
    {"command": "echo three >> log"},
)
REPLIES = {
    "Plan the objective": PLAN,
    "Write a.py": code(FIRST_TRY),
    "Change a.py": code(WANTED["a.py"]),
    "Change old.py": code(WANTED["old.py"]),
    "Write b.txt": code("bee", ""),
}
EVENTS_IN_A_RUN = 30


def survives_a_kill(folder, model, seed):
    """Return the faults found: none if nothing was lost, half-written, doubled or paid for twice."""
    chance, playground, faults = random.Random(seed), folder / "playground", []
    playground.mkdir()
    start = {"old.py": OLD, "log": "start\n"}
    for name, text in start.items():
        (playground / name).write_text(text)
    environment = {**os.environ, "OPENAI_BASE_URL": model.url, "BABYCODER_HOME": str(folder / "state")}
    model.fallback = lambda request: Say(
        next(r for cue, r in REPLIES.items() if cue in prompt_of(request)), delay=0.02
    )

    def babycoder(*arguments):
        return subprocess.Popen(
            [*LAUNCHER, *arguments], cwd=folder, env=environment, stdout=subprocess.PIPE, text=True
        )

    def contents():
        return {path.name: path.read_text() for path in playground.iterdir()}

    process, events, wanted = (
        babycoder("f(1) == 2", "--json", "--model", "scripted"),
        [],
        chance.randint(1, EVENTS_IN_A_RUN),
    )
    while len(events) < wanted and (line := process.stdout.readline()):
        events += [event for event in [json.loads(line)] if event["event"] != "delta"]
    time.sleep(chance.choice([0, 0.002, 0.01, 0.05]) * chance.random())
    process.kill()
    process.communicate()
    whole = {OLD, FIRST_TRY, *WANTED.values()}
    faults += [
        f"{name} is half-written"
        for name, text in contents().items()
        if name in WANTED and name != "log" and text not in whole
    ]

    asked_before = len(model.requests)
    resumed = babycoder("resume", "--json")
    last = json.loads(resumed.communicate()[0].splitlines()[-1])
    if last["status"] != "verified" or contents() != WANTED or last["files"] != sorted(WANTED):
        faults.append(f"after resuming: {last}, {contents()}")
    paid = {
        "planned": "Plan the objective",
        "a.py": "Write a.py",
        "old.py": "Change old.py",
        "b.txt": "Write b.txt",
    }
    for cue in {paid.get(event.get("path", event["event"])) for event in events} - {None}:
        faults += [f"paid twice for {cue}" for prompt in model.prompts[asked_before:] if cue in prompt]
    babycoder("undo").communicate()
    return faults + ([] if contents() == start else [f"after undoing: {contents()}"])
