"""The side panel: the settings, their totals, and the top finding."""
