"""The programs around the model."""
