"""Google credentials, for the Fleet API and for Connect Gateway."""

import warnings
from functools import lru_cache

import google.auth
from google.auth.credentials import Credentials
from google.auth.exceptions import GoogleAuthError

from sync.common.core.errors import FleetuiError
from sync.config import Config

_SCOPES = ["https://www.googleapis.com/auth/cloud-platform"]


class GoogleError(FleetuiError):
    """`status` is 0 when no HTTP answer came; `code` is Google's own word for the error, such as NOT_FOUND."""

    def __init__(self, message: str, status: int = 0, code: str = "") -> None:
        super().__init__(" ".join(message.replace("\0", " ").split()))
        self.status = status
        self.code = code


def credentials(settings: Config) -> Credentials:
    return _credentials(settings.google_credentials)


@lru_cache(maxsize=1)
def _credentials(path: str) -> Credentials:
    found: Credentials
    try:
        # Its warnings are about untrusted files and a missing quota project; neither applies.
        with warnings.catch_warnings(action="ignore"):
            found, _ = google.auth.load_credentials_from_file(path, _SCOPES) if path else google.auth.default(_SCOPES)
    except (GoogleAuthError, OSError, AttributeError) as error:
        cause = f"{path} is not a usable credentials file" if path else "none were found"
        raise GoogleError(
            f"No Google credentials: {cause}. Use Workload Identity, point GOOGLE_APPLICATION_CREDENTIALS "
            "at a key file, or run: gcloud auth application-default login"
        ) from error
    return found
