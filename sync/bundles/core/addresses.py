"""Objects as people name them in an option or an annotation: KIND/NAME or KIND/NAMESPACE/NAME."""

import re
from typing import NamedTuple

from sync.common.core.errors import Refused
from sync.common.core.names import is_dns_label
from sync.kube.core import kinds
from sync.kube.core.steps import Ref

_NAME = re.compile(r"[A-Za-z0-9][-A-Za-z0-9_.:]{0,252}")
_QUALIFIED = re.compile(r"([A-Z][A-Za-z0-9]{0,62})\.(v[0-9][a-z0-9]{0,20})\.([a-z0-9][-a-z0-9.]{0,252})")
_KNOWN = {kind.lower(): (version, kind) for version, kind in (*kinds.BUILT_IN, ("coordination.k8s.io/v1", "Lease"))}


class Address(NamedTuple):
    api_version: str
    ref: Ref

    @property
    def cluster_wide(self) -> bool:
        resource = kinds.BUILT_IN.get((self.api_version, self.ref.kind))
        return resource is not None and not resource.namespaced

    def within(self, namespace: str) -> "Address":
        """In that namespace, unless it names its own or can have none."""
        if self.ref.namespace or self.cluster_wide:
            return self
        return self._replace(ref=self.ref._replace(namespace=namespace))


def parse_address(text: str) -> Address:
    kind, *rest = text.split("/")
    if len(rest) not in (1, 2) or not _NAME.fullmatch(rest[-1]) or not all(map(is_dns_label, rest[:-1])):
        raise Refused(f"{text[:80]!r} is not KIND/NAME or KIND/NAMESPACE/NAME")
    if qualified := _QUALIFIED.fullmatch(kind):
        version, kind = f"{qualified[3]}/{qualified[2]}", qualified[1]
    elif kind.lower() in _KNOWN:
        version, kind = _KNOWN[kind.lower()]
    else:
        raise Refused(f"{kind[:80]!r} is no built-in kind. Write others like Widget.v1.example.com")
    address = Address(version, Ref(version.rpartition("/")[0], kind, "".join(rest[:-1]), rest[-1]))
    if address.cluster_wide and address.ref.namespace:
        raise Refused(f"a {kind} has no namespace")
    return address
