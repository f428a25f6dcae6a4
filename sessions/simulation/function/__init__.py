"""A policy that is a function of the user's, called in their own Python."""
