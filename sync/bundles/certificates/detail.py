"""One object's certificate, and the CAs behind it."""

from dataclasses import dataclass
from datetime import datetime
from typing import Annotated

from sync.bundles.certificates import queries
from sync.bundles.certificates.core.validity import Facts, renewal_time
from sync.bundles.certificates.models import Authority
from sync.common.core.errors import NotFound
from sync.common.core.shapes import INTERNAL


@dataclass(frozen=True)
class CertificateDetail:
    held: queries.HeldCertificate
    ca: queries.AuthorityStatus
    certificate: Annotated[Facts | None, "The last that was issued; null if it holds only the CA, or awaits a new one"]
    confirmed: Annotated[bool, "Whether the cluster has confirmed these certificates. If not, it may hold earlier ones"]
    renews_at: datetime | None
    signing_ca: Facts
    other_ca: Annotated[Facts | None, "During a rotation, the CA that is trusted and does not sign"]

    @property
    def parts(self) -> Annotated[list[tuple[str, Facts]], INTERNAL]:
        other = "New CA" if self.ca.phase == Authority.Phase.TRUSTING else "Old CA"
        named = {"Certificate": self.certificate, "Signing CA": self.signing_ca, other: self.other_ca}
        return [(title, facts) for title, facts in named.items() if facts]


def certificate(number: int) -> CertificateDetail:
    from sync.bundles.certificates.core import pki  # slow to import

    held = queries.certificates(queries.CertificateFilter()).filter(pk=number).first()
    placement = queries.held().select_related("authority").filter(pk=number).first()
    if not (held and placement and (ca := queries.authority_of(held["cluster"]))):
        raise NotFound(f"No cluster holds a certificate with the ID {number}.")
    authority = placement.authority
    secret = {"namespace": placement.namespace, "name": placement.name, "service": placement.service}
    issued = authority.certificates.filter(**secret).first()
    return CertificateDetail(
        held=held,
        ca=ca,
        certificate=pki.facts(issued.certificate) if issued else None,
        confirmed=(placement.applied_stage, placement.applied_expires_at) == (authority.stage, placement.expires_at),
        renews_at=renewal_time(issued.expires_at) if issued else None,
        signing_ca=pki.facts(authority.certificate),
        other_ca=pki.facts(authority.other_certificate) if authority.other_certificate else None,
    )
