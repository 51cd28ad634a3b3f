"""What is remembered about a user, and where."""
