"""What is known of hosted models without asking a server."""

import re

from ..settings import Price

DEFAULT_MODEL = "gpt-6.2-sol"
DEFAULT_WINDOW = 4096

_PRICES = {"gpt-6.2-sol": Price(prompt=2, completion=10, cached=0.10)}
# GPT-6 reads more than this, but at a higher price, so prompts stay below it.
_WINDOWS = {
    r"gpt-[56]": 272_000,
    r"gpt-4o|gpt-4\.1|o[134]\b|claude|gemini": 128_000,
    r"deepseek-(chat|flash)": 64_000,
}
_TOOLS_NEED_RESPONSES = re.compile(r"gpt-6|(o[13]|gpt-5[.\d]*)-(pro|codex)")
_PREMIUM = re.compile(r"-(pro|astra)\b|opus")
_COSTLY_COMPLETION_PRICE = 20


def _family_name(model: str) -> str:
    return model.rpartition("/")[2].lower()


def known_price(model: str) -> Price | None:
    return _PRICES.get(_family_name(model))


def known_window(model: str) -> int | None:
    return next(
        (window for pattern, window in _WINDOWS.items() if re.match(pattern, _family_name(model))), None
    )


def tools_need_responses(model: str) -> bool:
    # A router's `openai/gpt-6` translates for itself.
    return _TOOLS_NEED_RESPONSES.match(model.lower()) is not None


def cost_warning(model: str, price: Price | None) -> str | None:
    if price and price.completion >= _COSTLY_COMPLETION_PRICE:
        return f"{model} is costly: ${price.prompt:g} per million tokens read, ${price.completion:g} written."
    if price is None and _PREMIUM.search(model):
        return (
            f"{model} looks like a costly tier, and its price is unknown. Set BABYCODER_PRICE and --max-cost."
        )
    return None
