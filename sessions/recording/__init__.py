"""Everything that makes a trace: the launcher and its hook, the proxy, the LangChain callback, and saving."""
