"""Issued certificates, clusters' CAs, and bundles' agents."""

from datetime import datetime
from typing import Any

from django.http import HttpRequest
from ninja import Field

from fleetui.common.api.base import Output, Page, Reason, word
from fleetui.common.api.filters import filtered
from fleetui.common.api.router import ApiRouter
from fleetui.common.api.schemas import schema_of
from fleetui.common.roles import Role, actor, require
from sync.bundles.agents import queries as agents
from sync.bundles.certificates import queries as certificates
from sync.bundles.certificates.actions import Rotations, rotate
from sync.bundles.certificates.models import Authority
from sync.bundles.queries import status
from sync.common.core.errors import NotFound

router = ApiRouter("certificates", tag="certificates and agents")


class HeldCertificate(Output):
    cluster: str
    bundle: str
    kind: str
    namespace: str
    name: str
    service: str = Field(description="Empty for an object that holds only the CA")
    state: str = word(certificates.STATES)
    valid_until: datetime | None = Field(description="Of what the cluster has confirmed")
    ca_phase: str = word(Authority.Phase.values)


class RotationRequest(Reason):
    clusters: list[str] = Field([], max_length=500, description="By ID or full name")
    bundle: str = Field("", description="Or each cluster of this bundle")
    all: bool = Field(False, description="Or every cluster")


@router.get("/certificates", response=Page[HeldCertificate], summary="List certificates, the soonest to expire first")
@filtered(state=certificates.STATES)
def list_certificates(request: HttpRequest, wanted: certificates.CertificateFilter) -> Any:
    return certificates.certificates(wanted)


@router.get(
    "/certificates/authorities/{cluster}",
    response=schema_of(certificates.AuthorityStatus),
    summary="Show a cluster's CA",
)
def get_authority(request: HttpRequest, cluster: str) -> Any:
    if found := certificates.authority_of(cluster):
        return found
    raise NotFound(f"No cluster with the full name {cluster[:200]!r} has a CA in use.")


@router.post("/certificates/rotate", response=schema_of(Rotations), summary="Start the rotation of clusters' CAs")
@require(Role.DEPLOYER)
def rotate_authorities(request: HttpRequest, body: RotationRequest) -> Any:
    return rotate(actor(request), body.reason, clusters=body.clusters, bundle=body.bundle, everywhere=body.all)


@router.get(
    "/bundles/{name}/agents", response=schema_of(agents.Agents), summary="Show a bundle's source and its restarts"
)
def get_bundle_agents(request: HttpRequest, name: str) -> Any:
    return agents.agents_of(status.find(name))
