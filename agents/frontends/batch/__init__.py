"""`babycoder batch`: many objectives, each in its own playground."""
