"""Spots secrets in a text. `patterns.spot` is the way in; each other module knows one kind of evidence."""
