"""What every part of the screen is drawn with. Nothing here knows what a trace is."""
