"""The annotations and options of certificates and agents, as they are checked at submission."""

from datetime import UTC, datetime

import pytest
import yaml
from cryptography import x509
from cryptography.x509.verification import PolicyBuilder, Store
from hypothesis import given
from hypothesis import strategies as st

from sync.bundles.actions.contents import content_of
from sync.bundles.certificates.core import pki
from sync.bundles.core.annotations import caches_of
from sync.bundles.core.documents import File
from sync.bundles.core.sources import picked
from sync.common.core.errors import Refused
from sync.sandbox.kube import manifest
from tests.bundles.certificates.objects import INJECT, webhooks
from tests.bundles.fixtures import annotated, crd, deployment

SECRET, MAP = manifest("v1", "Secret", "it", "ns"), manifest("v1", "ConfigMap", "it", "ns")
AGENT, STOP, ISSUE = deployment("it", "ns"), {"fleetui/restart": "stop-first"}, {"fleetui/issue-cert": "hook"}
BAD_RESETS = ["", "cache", "Secret/", "Secret/a,", "Secret/a/b/c", "Secret/A/b", "Secret/*", "Secret/..", "Sekret/a"]
LABELS = st.text("abz", min_size=1, max_size=63) | st.just("a-0" * 21)


def submit(obj):
    return content_of([File("it.yaml", yaml.safe_dump(obj).encode())])


@pytest.mark.parametrize(
    ("obj", "annotations", "cause"),
    [
        (MAP, ISSUE, "belongs on a Secret"),
        *(
            (SECRET, {"fleetui/issue-cert": name}, "no Service name")
            for name in ("", "A", "a.b", "1a", "a" * 64, "a\n")
        ),
        (SECRET | {"immutable": True}, ISSUE, "never be renewed"),
        (SECRET | {"type": "kubernetes.io/basic-auth"}, ISSUE, "leave its type out"),
        (SECRET, ISSUE | {"fleetui/strategy": "create"}, "never be renewed"),
        (SECRET, {"fleetui/issue-certs": "hook"}, "is unknown"),
        (SECRET, INJECT, "belongs on a validating or mutating"),
        (webhooks("ns"), {"fleetui/inject-ca": "yes"}, "must be"),
        (webhooks("ns") | {"webhooks": [{"name": "x"}, 3]}, INJECT, "with a clientConfig"),
        (crd("example.com"), INJECT, "a conversion webhook"),
        (AGENT | {"kind": "StatefulSet"}, STOP, "belongs on a Deployment"),
        (AGENT, {"fleetui/restart": "always"}, "must be stop-first"),
        (AGENT, {"fleetui/reset": "Secret/a"}, "with fleetui/restart"),
        *((AGENT, STOP | {"fleetui/reset": value}, "fleetui/reset is wrong") for value in BAD_RESETS),
        *(
            (AGENT, STOP | {"fleetui/reset": value}, "is no cache")
            for value in ("Namespace/ns", "PersistentVolumeClaim/data", "Deployment/it", "ClusterRole/admin")
        ),
    ],
)
def test_a_wrong_annotation_is_refused_with_its_object(obj, annotations, cause):
    with pytest.raises(Refused, match=rf"it.yaml, document 1, line 1: {obj['kind']}/.*{cause}"):
        submit(annotated(obj, annotations))


@given(
    st.sampled_from(["fleetui/reset", "fleetui/issue-cert"]),
    st.text("Secrt/aA.v1, \n*"),
    st.sampled_from([AGENT, SECRET]),
)
def test_any_value_is_accepted_or_refused_and_never_crashes(key, value, obj):
    try:
        assert submit(annotated(obj, (STOP if obj is AGENT else {}) | {key: value})).objects
    except Refused as error:
        assert f"{obj['kind']}/ns/it" in str(error)


def test_caches_are_separated_by_commas_or_lines():
    value = "secret/a, Lease/kube-system/b\nWidget.v1.example.com/c\n"
    (agent,) = submit(annotated(AGENT, STOP | {"fleetui/reset": value})).objects
    assert [(version, str(ref)) for version, ref in caches_of(agent)] == [
        ("v1", "Secret/ns/a"),
        ("coordination.k8s.io/v1", "Lease/kube-system/b"),
        ("example.com/v1", "Widget/ns/c"),
    ]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"source": "kube-system/{cluster}"}, "FLEETUI_SOURCE_NAMESPACES allows argocd"),
        *(
            ({"source": source}, "does not name a Secret for each cluster")
            for source in ("argocd/shared", "{cluster}", "argocd/{cluster}-{zone}", "argocd/../{cluster}")
        ),
        ({"source": "argocd/{cluster}", "only": ["Secret"]}, "is not KIND/NAME-GLOB"),
        ({"source": "argocd/{cluster}", "sentinel": "agent"}, "The sentinel is wrong"),
        ({"source": "argocd/{cluster}", "namespace": "A"}, "not a namespace name"),
        ({"source": "argocd/{cluster}", "files": [File("x", b"")]}, "not both"),
        ({"only": ["Secret/*"]}, "Only the objects of a source"),
    ],
)
def test_a_wrong_source_is_refused(options, cause):
    with pytest.raises(Refused, match=cause):
        content_of(**{"files": []} | options)


def test_a_source_as_people_save_it_gives_the_same_objects():
    clean = yaml.safe_dump_all([SECRET, MAP, AGENT])
    saved = f"\ufeff---\n# issued\n---\n{clean}\n---\n".replace("\n", "\r\n")
    only = ["secret/i?", "Deployment/*"]
    assert [picked(File("x", text.encode()), only, "ns") for text in (clean, saved)] == [[SECRET, AGENT]] * 2


@given(LABELS, LABELS)
def test_any_service_gets_a_certificate_that_passes_strict_verification(service, namespace):
    now = datetime.now(UTC)
    authority = pki.new_authority(now)
    issued = pki.issue(authority, service, namespace, now)
    root, leaf = (x509.load_pem_x509_certificate(pair.certificate.encode()) for pair in (authority, issued))
    verifier = PolicyBuilder().store(Store([root])).build_server_verifier(x509.DNSName(f"{service}.{namespace}.svc"))
    assert verifier.verify(leaf, []) == [leaf, root]
