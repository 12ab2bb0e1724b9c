from sync.access.actions import grants
from sync.access.core.terms import RequestedGrant, binding
from sync.access.models import Grant
from sync.access.queries.criteria import AccessFilter
from sync.access.queries.grants import progress
from sync.access.queries.report import report
from sync.sandbox.kube import manifest
from tests.bundles.fixtures import live
from tests.processes import wait_for

TEAM = "team@example.com"


def cluster_role(name, *verbs):
    """The built-in view and edit have no rules without a controller manager."""
    rules = [{"apiGroups": [""], "resources": ["pods"], "verbs": list(verbs)}]
    return manifest("rbac.authorization.k8s.io/v1", "ClusterRole", name, rules=rules)


def allowed(server, namespace, verb="get", user="someone", group=TEAM):
    """What the API server's own authorizer says."""
    attributes = {"namespace": namespace, "verb": verb, "resource": "pods"}
    review = {"spec": {"user": user, "groups": [group], "resourceAttributes": attributes}}
    return server.call("POST", "/apis/authorization.k8s.io/v1/subjectaccessreviews", review)["status"]["allowed"]


def ask(**question):
    return report(AccessFilter(**question))


class Access:
    """Grants in the delivery tests' world, with a role that reads pods and one that deletes them too."""

    def __init__(self, world):
        self.world, self.ns = world, world.ns
        self.view, self.edit, self.group = f"{world.ns}-view", f"{world.ns}-edit", f"{world.ns}@example.com"
        self.servers = {"a": world.a, "b": world.b, "c": world.c}
        for server in self.servers.values():
            server.apply(cluster_role(self.view, "get"))
            server.apply(cluster_role(self.edit, "get", "delete"))

    def request(self, **parts):
        return RequestedGrant(
            **{"scope": "pay", "role": self.view, "groups": [self.group], "namespaces": [self.ns]} | parts
        )

    def grant(self, run=True, **parts):
        done = grants.add(self.request(**parts), "deployer", "on call")
        if run:
            self.world.run()
        return done.grants[0]

    def revoke(self, **parts):
        done = grants.revoke(self.request(**parts), "security", "rota ended")
        self.world.run()
        return done

    def expect(self, clusters, **asked):
        """Exactly these clusters allow it. An authorizer learns of a binding a moment after it is written."""
        asked = {"namespace": self.ns, "group": self.group} | asked
        wait_for(lambda: "".join(name for name, each in self.servers.items() if allowed(each, **asked)) == clusters)

    def state(self, grant):
        [found] = progress([Grant.objects.get(pk=grant.pk)])
        return f"{found.state}: {found.summary}"

    def binding(self, grant, server=None):
        return live(server or self.world.a, binding(grant.name, grant.terms))
