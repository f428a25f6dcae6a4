"""The upper half of the screen: the whole run in a strip, and its calls in a list."""
