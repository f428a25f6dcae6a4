"""A sample agent, its tools, a stand-in model and recorded traces."""
