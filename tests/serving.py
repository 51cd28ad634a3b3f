"""A client for a `babycoder serve` that a test or a benchmark has started."""

import json
import re

import httpx2

from .scripted import code, plan, prompt_of


def by_objective(request):
    """Writes the fN.py that the prompt names, whose fN() returns N."""
    number = re.search(r"\bf(\d+)\.py", prompt_of(request))[1]
    return (
        plan(f"f{number}.py")
        if "response_format" in request
        else code(f"def f{number}():\n    return {number}")
    )


def objective(number):
    return f"Write f{number}.py. f{number}() == {number}"


def chat_body(text, **fields):
    return {
        "user_id": "u",
        "session_id": "s",
        "log_id": "log-1",
        "messages": [{"role": "user", "content": text}],
        **fields,
    }


def data_of(lines):
    return (json.loads(line[6:]) for line in lines if line.startswith("data: "))


class Client(httpx2.Client):
    def __init__(self, output, **options):
        super().__init__(base_url=re.search(r"http://\S+", output)[0], timeout=90, trust_env=False, **options)

    def start(self, text):
        response = self.post("/api/runs", json={"objective": text})
        assert response.status_code == 202, response.text
        return response.json()["id"]

    def events(self, run_id):
        return list(data_of(self.get(f"/api/runs/{run_id}/events").text.splitlines()))
