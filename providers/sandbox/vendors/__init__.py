"""The fake vendors, one wire format each."""
