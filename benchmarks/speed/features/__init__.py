"""Each feature through each interface that offers it, on a small and a large input."""
