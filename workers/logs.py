"""JSON logs that hold ids, and never an item's data or a secret."""

import logging
import os
import re
import sys
import traceback
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path

import structlog
from structlog.typing import EventDict, Processor

_LIBRARY_LEVEL = logging.WARNING
"""Below this, libraries log arguments, results and URLs."""
_SELF_CONFIGURED = ("uvicorn", "uvicorn.error", "uvicorn.access")

_PLACEHOLDER = re.compile(r"%(?:\((\w+)\))?[-#0 +]*\d*(?:\.\d+)?[a-z]")
_OPENING_WORDS = re.compile(r"(?:[A-Za-z-]+[,.!]?(?: |$))*")
_WARNING_CLASS = re.compile(r"\w*Warning\b")
_SAFE_ARGUMENTS = ("name", "description")
"""The arguments of Celery's task log lines that hold the task's name and outcome."""


def describe_error(error: BaseException) -> dict[str, object]:
    """Return the error's type and traceback, without its message, which can contain a row or a URL."""
    frames = traceback.extract_tb(error.__traceback__)
    cause = getattr(error, "orig", None) or error.__cause__
    return {
        "error": _format_error_type(error),
        "cause": _format_error_type(cause) if cause else None,
        "trace": [f"{_format_location(frame.filename, frame.lineno)} {frame.name}" for frame in frames],
    }


def _format_error_type(error: BaseException) -> str:
    number = error.errno if isinstance(error, OSError) else None
    return type(error).__name__ + (f" ({os.strerror(number)})" if isinstance(number, int) else "")


def _format_location(file: str, line: int | None) -> str:
    return f"{'/'.join(Path(file).parts[-2:])}:{line}"


def _redact_error_text(_logger: object, _method: str, event: EventDict) -> EventDict:
    info = event.pop("exc_info", None)
    error = sys.exception() if info is True else info[1] if isinstance(info, tuple) else info
    return {**event, **describe_error(error)} if isinstance(error, BaseException) else event


def _redact_library_data(_logger: object, _method: str, event: EventDict) -> EventDict:
    record: logging.LogRecord = event["_record"]
    message = _redact_message(record, event.pop("positional_args", ()))
    return {
        **event,
        "event": message,
        "logger": record.name,
        "at": _format_location(record.pathname, record.lineno),
    }


def _redact_message(record: logging.LogRecord, arguments: Iterable[object]) -> str:
    """Return a library's message template without its arguments."""
    if isinstance(record.msg, BaseException):
        return _format_error_type(record.msg)
    if record.name == "py.warnings":
        return str(next(iter(_WARNING_CLASS.findall(str(record.msg))), "Warning"))
    line = str(record.msg).strip().partition("\n")[0]
    if not arguments:
        # It may have been formatted already, and values come after the first words.
        return str(_OPENING_WORDS.findall(line)[0].strip())
    if isinstance(arguments, Mapping):
        safe_arguments = {name: arguments.get(name) for name in _SAFE_ARGUMENTS}
        return _PLACEHOLDER.sub(lambda found: str(safe_arguments.get(found[1]) or "_"), line)
    values = iter(arguments)
    return _PLACEHOLDER.sub(lambda _: _format_safe_value(next(values, None)), line)


def _format_safe_value(value: object) -> str:
    if isinstance(value, BaseException):
        return _format_error_type(value)
    return str(value) if isinstance(value, int | float) else "_"


def log_in_signal_handler(event: str, *_: object) -> None:
    """Without the log's lock, which the interrupted code may hold."""
    line = structlog.wrap_logger(structlog.ReturnLogger()).warning(event)
    with suppress(OSError):
        os.write(2, f"{line}\n".encode())


def configure_logging(*, quiet: bool = False) -> None:
    """`quiet` leaves only warnings and errors, for a command whose user is watching."""
    shared: list[Processor] = [
        structlog.contextvars.merge_contextvars,
        structlog.processors.add_log_level,
        structlog.processors.TimeStamper(fmt="iso"),
        _redact_error_text,
    ]
    render = structlog.processors.JSONRenderer()
    structlog.configure(
        [*shared, render],
        wrapper_class=structlog.make_filtering_bound_logger(logging.WARNING if quiet else logging.INFO),
        logger_factory=structlog.WriteLoggerFactory(sys.__stderr__),
    )
    handler = logging.StreamHandler(sys.__stderr__)
    handler.setLevel(_LIBRARY_LEVEL)
    handler.setFormatter(
        structlog.stdlib.ProcessorFormatter(
            render,
            foreign_pre_chain=[*shared, _redact_library_data],
            use_get_message=False,
            pass_foreign_args=True,
        )
    )
    logging.basicConfig(level=_LIBRARY_LEVEL, handlers=[handler], force=True)
    logging.captureWarnings(True)
    # Otherwise a line that cannot be formatted is printed with all its arguments.
    logging.raiseExceptions = False
    for logger in map(logging.getLogger, _SELF_CONFIGURED):
        if logger.handlers:
            logger.handlers, logger.propagate = [], True
