"""Running generated commands, confined."""
