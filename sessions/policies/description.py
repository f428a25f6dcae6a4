"""The description of a policy."""


class Policy:
    """One rule for building requests."""
