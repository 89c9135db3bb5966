"""Lists as CRMs and spreadsheets save them: reading them into items, and writing tables."""
