"""Draw the plain samples behind both baselines: one greedy, the rest at temperature 0.7."""

import argparse
import time
from pathlib import Path
from typing import Any

from openai import OpenAI

from ..results import add_row, read_rows
from .grade import code_of, passes_examples
from .problems import Problem, add_problem_arguments, chosen_problems

MOST_REPLY_TOKENS = 700


def _ask_server(client: OpenAI, route: str, **body: Any) -> Any:
    """llama.cpp's own routes give exact counts for a stream that was stopped."""
    return client.post(str(client.base_url).replace("/v1/", f"/{route}"), body=body, cast_to=object)


def draw(client: OpenAI, problem: Problem, index: int) -> dict[str, Any]:
    prompt = f"{problem.objective}\n\nReply with the whole file in one code block."
    began, reply = time.monotonic(), ""
    with client.chat.completions.create(
        model="local",
        messages=[{"role": "user", "content": prompt}],
        temperature=0.7 if index else 0.0,
        seed=index,
        max_tokens=MOST_REPLY_TOKENS,
        stream=True,
    ) as stream:
        for chunk in stream:
            reply += "".join(choice.delta.content or "" for choice in chunk.choices)
            # The baseline is not charged for an explanation after its code.
            if reply.count("```") >= 2:
                break
    templated = _ask_server(client, "apply-template", messages=[{"role": "user", "content": prompt}])[
        "prompt"
    ]
    prompt_tokens, completion_tokens = (
        len(_ask_server(client, "tokenize", content=text)["tokens"]) for text in (templated, reply)
    )
    return {
        "problem": problem.number,
        "sample": index,
        "reply": reply,
        "tokens": prompt_tokens + completion_tokens,
        "completion_tokens": completion_tokens,
        "seconds": time.monotonic() - began,
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add_problem_arguments(parser)
    parser.add_argument("--samples", type=int, default=5)
    parser.add_argument("--output", type=Path, required=True)
    arguments = parser.parse_args()
    client = OpenAI()
    done = {(row["problem"], row["sample"]): row for row in read_rows(arguments.output)}
    for problem in chosen_problems(arguments):
        for index in range(arguments.samples):
            if (row := done.get((problem.number, index))) is None:
                add_row(arguments.output, row := draw(client, problem, index))
            # Plain resampling stops here, so neither baseline would read a further sample.
            if passes_examples(problem, code_of(row["reply"])):
                break


if __name__ == "__main__":
    main()
