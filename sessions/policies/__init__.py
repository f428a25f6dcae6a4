"""Rules for building requests from a history, shared by the live agent and the simulator."""
