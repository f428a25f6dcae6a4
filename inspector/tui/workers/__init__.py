"""Work that is done away from the thread that draws."""
