"""The ledger: earlier tool results as numbered entries in one message."""
