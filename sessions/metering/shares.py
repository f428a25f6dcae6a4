"""Dividing a whole number exactly."""

from collections.abc import Sequence


def apportion(total: int, weights: Sequence[int]) -> list[int]:
    """Whole shares of `total` in proportion to the weights, which add up exactly."""
    whole = sum(weights)
    if whole == total:
        return list(weights)
    shares = []
    running = 0
    given = 0
    for weight in weights:
        running += weight
        due = (2 * total * running + whole) // (2 * whole) if whole else total
        shares.append(due - given)
        given = due
    return shares
