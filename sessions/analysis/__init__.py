"""What each call saw, what went wrong, and what other settings would have sent."""
