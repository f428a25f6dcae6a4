"""What each call saw, and what that cost."""
