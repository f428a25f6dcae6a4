"""Compaction policies, shared by the live agent and the simulator."""
