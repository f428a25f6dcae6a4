"""The few ways to shorten a history, each written once. A policy maps its own knobs onto one of them."""
