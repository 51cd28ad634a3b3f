"""The conversation behind `ask`."""
