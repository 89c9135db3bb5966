"""The rules, as pure functions. The client does not import them."""
