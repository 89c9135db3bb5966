"""Typed settings, read from the environment."""

from config.settings import Settings, SettingsError, load_settings
from config.vendors import RateLimit, VendorSettings, load_vendor_settings

__all__ = [
    "RateLimit",
    "Settings",
    "SettingsError",
    "VendorSettings",
    "load_settings",
    "load_vendor_settings",
]
