"""The generator's bearer token."""

import hashlib

SECRET_NAME = "argocd-fleet-sync"
SECRET_KEY = "token"


def digest(token: str) -> str:
    """Trimmed, as Argo CD trims it. An empty token has no digest, and so matches nothing."""
    return hashlib.sha256(token.strip().encode()).hexdigest() if token.strip() else ""
