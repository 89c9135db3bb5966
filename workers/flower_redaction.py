"""Redacts task events, so that Flower gets ids and states, and never a caller's data."""

import re
from typing import Any

from celery.worker.request import Request

HIDDEN = "(hidden)"

_OWN_TASKS = "enrich."
"""Their arguments are ids."""
_ERROR = re.compile(r"(\w*)(?:\(['\"]([a-z_]+): )?")
"""Matches the exception type, and the error code at the start of an entry task's message."""
_FRAME = re.compile(r'^  File "[^"\n]+\.py", line \d+, in [\w<>]+$', re.MULTILINE)


class RedactingRequest(Request):
    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        if not self.type.startswith(_OWN_TASKS):
            self._argsrepr = self._kwargsrepr = HIDDEN

    def info(self, safe: bool = False) -> Any:
        return super().info(safe=True)

    def send_event(self, type: str, **fields: Any) -> None:
        """An error's text can quote a row or a URL."""
        if fields.get("exception"):
            fields["exception"] = ": ".join(filter(None, _ERROR.findall(fields["exception"])[0]))
        if fields.get("traceback"):
            fields["traceback"] = "\n".join(_FRAME.findall(fields["traceback"]))
        if fields.get("result") not in (None, "None"):
            fields["result"] = HIDDEN
        super().send_event(type, **fields)
