"""One run: plan, carry out, check, improve, judge."""
