"""The client and contract of Enrich. Needs only httpx and pydantic."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from enrich.client import Client
    from enrich.contract import CompanyItem, Item, PersonItem, Run
    from enrich.errors import EnrichError

__all__ = ["Client", "CompanyItem", "EnrichError", "Item", "PersonItem", "Run"]

_MODULE_NAMES = {"Client": "client", "EnrichError": "errors"}


def __getattr__(name: str) -> object:
    """Import on first use, so that the command line starts quickly."""
    if name not in __all__:
        raise AttributeError(f"module 'enrich' has no attribute {name!r}")
    return getattr(import_module(f"enrich.{_MODULE_NAMES.get(name, 'contract')}"), name)
