from collections.abc import Iterable

from sync.argo.core import answers, token
from sync.argo.core.secrets import data_text
from sync.argo.models import Answer
from sync.common.models import Installation
from sync.kube.core.steps import Obj


def follow(secrets: Iterable[Obj]) -> None:
    """Take up a rotated token from the Secrets that a pass has listed anyway."""
    found = next((secret for secret in secrets if secret["metadata"]["name"] == token.SECRET_NAME), {})
    digest = token.digest(data_text(found, token.SECRET_KEY))
    if Installation.get().token_digest != digest:
        Installation.objects.update(token_digest=digest)
        # A set that was refused in between would wait three minutes to ask again.
        Answer.objects.update(refresh=answers.ALL)
