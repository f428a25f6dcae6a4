"""The trace writer and the HTTP taps, which also run inside the recorded script.

There they are loaded under a private name, perhaps by Python 3.9 and with nothing of ours installed. So these modules
import only the standard library and, by relative imports, one another.
"""
