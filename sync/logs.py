"""Logs: lines of text, or with FLEETUI_LOG_FORMAT=json the objects that Cloud Logging reads."""

import json
import logging
from datetime import UTC, datetime

from sync import config


class Formatter(logging.Formatter):
    """A record's `extra={"fields": ...}` become keys of the JSON object, which can be searched on."""

    def __init__(self) -> None:
        super().__init__("%(asctime)s %(levelname)s %(message)s")

    def format(self, record: logging.LogRecord) -> str:
        if config.current().log_format != "json":
            return super().format(record)
        message = record.getMessage()
        if record.exc_info:  # Error Reporting looks for a traceback in the message
            message += f"\n{self.formatException(record.exc_info)}"
        entry = {
            "severity": record.levelname,
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(),
            "message": message,
            "logger": record.name,
            "logging.googleapis.com/sourceLocation": {
                "file": record.pathname,
                "line": str(record.lineno),
                "function": record.funcName,
            },
        }
        return json.dumps(getattr(record, "fields", {}) | entry, default=str)


def _is_worth_logging(record: logging.LogRecord) -> bool:
    """Drops the 503s of the probe and the generator. They repeat often, and their cause is logged elsewhere."""
    path = getattr(getattr(record, "request", None), "path", "")
    return not (path in ("/readyz", "/api/v1/getparams.execute") and getattr(record, "status_code", 0) == 503)


LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {"fleetui": {"()": Formatter}},
    "handlers": {"stderr": {"class": "logging.StreamHandler", "formatter": "fleetui", "filters": [_is_worth_logging]}},
    "root": {"handlers": ["stderr"], "level": "WARNING"},
    "loggers": {
        "sync": {"level": "INFO"},
        # Expected failures of the clients are reported once, by the workflow that meets them.
        "google": {"level": "ERROR"},
        "googleapiclient": {"level": "ERROR"},
        "urllib3": {"level": "ERROR"},
    },
}
