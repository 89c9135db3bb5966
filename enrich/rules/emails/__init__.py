"""Work addresses: the neutral verdict, the address checks and the search for a usable address."""
