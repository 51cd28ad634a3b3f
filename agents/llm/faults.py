"""Sorts what a server can do wrong by what to do about it."""

import email.utils
import json
import re
import time
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Any

from ..errors import ModelRefused, Stopped

_OUT_OF_CREDIT = re.compile(
    r"insufficient_quota|credit_balance_exhausted|billing_not_active|spend_limit_exceeded"
)
_OVERFLOW = re.compile(
    r"context[ _](length|size|window)|maximum context|(prompt|input)( length)? (is too long|exceeds)|max_model_len",
    re.IGNORECASE,
)

_NO_TOOLS = re.compile(
    r'"param": "tools"|v1/responses|(support|unknown|unrecogni[sz]ed)[^"]{0,40}\b(tool|function)'
    r"|\b(tool|function)[^{}]{0,40}(supported|requires --|allowed|permitted)",
    re.IGNORECASE,
)
KEY_REJECTED = "The server rejected the API key. Set a valid OPENAI_API_KEY."
RESPONSES = "the Responses API"
"""Stands among a request's optional parameters, since a proxy may lack the route."""


@dataclass
class PassingFault(Exception):
    """Worth another try."""

    reason: str
    wait: float | None = None


@dataclass
class RejectedParameter(Exception):
    name: str


@dataclass
class Overflow(Exception):
    window: int | None


class ToolsRefused(Exception):
    """The server cannot do function calling with this model, or only through the Responses API."""

    def __init__(self, wants_responses: bool = False) -> None:
        self.wants_responses = wants_responses


class Filtered(Exception):
    """This prompt is refused; others may not be."""


def classify(
    status: int | None, body: Any, headers: Mapping[str, str], optional: Collection[str]
) -> Exception:
    """`status` is None for an error inside a 200. `optional` names the parameters that we can do without."""
    error = _inner_error(body)
    whole = json.dumps(error)
    message = " ".join(str(error.get("message") or error or "no detail").split())[:300].rstrip(".")
    if status is None and str(error.get("code")).isdigit():
        status = int(error["code"])
    if status == 402 or _OUT_OF_CREDIT.search(f"{error.get('type')} {error.get('code')}"):
        return Stopped(f"The account is out of quota or credit ({message}). Add credit, then resume.")
    if status == 401 or error.get("code") == "invalid_api_key" or "API_KEY_INVALID" in whole:
        # The server's message may quote part of the key.
        return ModelRefused(KEY_REJECTED)
    if error.get("code") == "content_filter":
        return Filtered()
    if status == 413 or (status != 429 and _OVERFLOW.search(whole)):
        stated = re.search(r'"n_ctx": (\d+)|maximum context length is (\d+)', whole)
        return Overflow(int(stated[1] or stated[2]) if stated else None)
    if "tools" in optional and status in (400, 404, 405, 422, 500, 501) and _NO_TOOLS.search(whole):
        return ToolsRefused(wants_responses="responses" in message.lower())
    if RESPONSES in optional and status in (404, 405, 501):
        return RejectedParameter(RESPONSES)
    if status is None or status in (408, 409, 429) or status >= 500:
        return PassingFault(
            f"the server answered {status or 'with an error'}: {message}", _retry_after(headers)
        )
    if status in (400, 422) and (name := _named_parameter(error, whole, set(optional) - {"tools"})):
        return RejectedParameter(name)
    fix = {403: "Check that the key may use this model.", 404: "Check --model and OPENAI_BASE_URL."}.get(
        status, ""
    )
    return ModelRefused(f"The server refused the request ({status}): {message}. {fix}".strip())


def _inner_error(body: Any) -> dict[str, Any]:
    if isinstance(body, list) and body:
        return _inner_error(body[0])
    if isinstance(body, dict):
        return _inner_error(body["error"]) if body.get("error") else body
    text = str(body or "")
    return {"message": "an HTML page" if text.lstrip().startswith("<") else text} if text else {}


def _named_parameter(error: dict[str, Any], whole: str, optional: Collection[str]) -> str | None:
    if (parameter := str(error.get("param")).partition(".")[0]) in optional:
        return parameter
    whole = re.sub(r"json[_ ](schema|object|mode)|(?i:structured output)", "response_format", whole)
    return min((name for name in optional if name in whole), key=whole.index, default=None)


def _retry_after(headers: Mapping[str, str]) -> float | None:
    for name, seconds in (("retry-after-ms", 0.001), ("retry-after", 1)):
        if re.fullmatch(r"\d+(\.\d+)?", value := headers.get(name, "").strip()):
            return float(value) * seconds
    date = email.utils.parsedate_tz(headers.get("retry-after", ""))
    return max(0, email.utils.mktime_tz(date) - time.time()) if date else None
