"""Encryption at rest, with keys derived from FLEETUI_SECRET_KEY."""

import base64
import hmac
from typing import TYPE_CHECKING

from django.conf import settings

from sync.common.core.errors import Refused

if TYPE_CHECKING:
    from cryptography.fernet import Fernet


def derived_key(purpose: str) -> bytes:
    return hmac.digest(settings.SECRET_KEY.encode(), purpose.encode(), "sha256")


def encrypt(plain: bytes) -> str:
    return _cipher().encrypt(plain).decode()


def decrypt(sealed: str) -> bytes:
    from cryptography.fernet import InvalidToken

    try:
        return _cipher().decrypt(sealed)
    except InvalidToken:
        raise Refused(
            "Stored data was encrypted with another key. Restore the earlier FLEETUI_SECRET_KEY, or submit it again."
        ) from None


def _cipher() -> "Fernet":
    from cryptography.fernet import Fernet  # slow to import, and most commands do not need it

    return Fernet(base64.urlsafe_b64encode(derived_key("encryption at rest")))
