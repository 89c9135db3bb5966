"""SQL for the call ledger, budget allocations and cached lookup results."""
