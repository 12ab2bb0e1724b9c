"""A CA and a server certificate for each of 1,000 clusters, through the step that deliveries run."""

import time

from django.utils import timezone

from benchmarks.harness import PROJECT
from sync.bundles.certificates.models import Certificate
from sync.bundles.core.content import Content
from sync.bundles.core.documents import File
from sync.bundles.core.manifests import read_manifests
from sync.bundles.delivery.extension import RenderInput
from sync.bundles.delivery.pipeline import render
from sync.bundles.models.bundles import Bundle, Delivery
from sync.fleet.models.fleet import Fleet
from sync.fleet.models.topology import Membership

CLUSTERS = 1_000
BUDGET_SECONDS = 10
MANIFESTS = b"""
apiVersion: v1
kind: Secret
metadata: {name: policy-tls, namespace: policy, annotations: {fleetui/issue-cert: policy}}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata: {name: policy, annotations: {fleetui/inject-ca: "true"}}
webhooks: [{name: policy.example.com, clientConfig: {service: {name: policy, namespace: policy}}}]
"""


def run(bench):
    bench.database()
    Fleet.objects.create(project=PROJECT)
    bundle, content = Bundle.objects.create(name="policy"), Content(read_manifests([File("policy", MANIFESTS)]))
    deliveries = Delivery.objects.bulk_create(
        Delivery(bundle=bundle, project=PROJECT, cluster=f"c{number}.global.{PROJECT}") for number in range(CLUSTERS)
    )
    for work, budget in (("Issue, encrypt and store", BUDGET_SECONDS), ("Render again, with nothing to issue", None)):
        started = time.process_time()
        for delivery in deliveries:
            render(RenderInput(content, Membership(name=delivery.cluster), timezone.now(), delivery))
        bench.row(f"{work}: CPU", CLUSTERS, time.process_time() - started, "s", budget, "the budget")
        assert Certificate.objects.count() == CLUSTERS
