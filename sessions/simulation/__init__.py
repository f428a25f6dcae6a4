"""What a run would have sent under other settings, and which settings it had."""
