"""How long certificates live. Apart from `pki`, which is slow to import."""

from dataclasses import dataclass, field
from datetime import datetime, timedelta

AUTHORITY_LIFE = timedelta(days=3_650)
CERTIFICATE_LIFE = timedelta(days=90)


@dataclass(frozen=True)
class Pair:
    """A certificate and its private key, both as PEM."""

    certificate: str
    key: str = field(repr=False)
    expires_at: datetime


def renewal_time(expires_at: datetime, life: timedelta = CERTIFICATE_LIFE) -> datetime:
    return expires_at - life / 3
