"""The request and response models of everything but runs and events, one module for each feature."""
