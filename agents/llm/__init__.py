"""Talking to a model, within its window and the budget."""
