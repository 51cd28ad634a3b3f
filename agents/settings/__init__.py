"""What can be set, and where it is read from."""

from .forms import FORMS
from .loading import load_settings, parse_dotenv, parse_setting
from .values import MOODS, REQUIREMENTS, SANDBOXES, SECRETS, Price, Settings

__all__ = [
    "FORMS",
    "MOODS",
    "REQUIREMENTS",
    "SANDBOXES",
    "SECRETS",
    "Price",
    "Settings",
    "load_settings",
    "parse_dotenv",
    "parse_setting",
]
