"""What a usable work address costs under each order of finders."""
