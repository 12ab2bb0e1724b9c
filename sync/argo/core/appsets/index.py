"""Argo CD's objects, indexed so that judging a change costs about as much as the change touches."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator

from sync.argo.core.answers import WHOLE_FLEET
from sync.argo.core.appsets.spec import Clusters, Generator, Merge, Plugin
from sync.argo.core.appsets.view import ClusterView
from sync.argo.core.objects import ANY, Application, ApplicationSet
from sync.argo.core.secrets import SCOPE_PREFIX

_Label = tuple[str, str]
_EVERY_CLUSTER = ("", "")
# Rows that are merged on one of these come from the same cluster.
_CLUSTER_KEYS = frozenset({"name", "server"})
# Rows and names that one index may compare beyond those of the changed clusters: a few seconds' work.
MAX_WORK = 1_000_000


class ArgoIndex:
    def __init__(self, sets: Iterable[ApplicationSet], applications: Iterable[Application] | None) -> None:
        """`applications` is None when they are unknown."""
        self.sets = {item.name: item for item in sets}
        self.knows_applications = applications is not None
        self.work_left = MAX_WORK
        self._by_label: defaultdict[_Label, set[str]] = defaultdict(set)
        # These see only which clusters a scope has, and not their labels or their other scopes.
        self._by_plain_scope: defaultdict[str, set[str]] = defaultdict(set)
        # In these sets one cluster's rows depend on other clusters, so they are evaluated for the whole fleet.
        self.joining: set[str] = set()
        # These read both the Secrets and the generator's answers, which do not change at the same instant.
        self.mixed: set[str] = set()
        for item in self.sets.values():
            if _reads_only_names(item):
                for request in item.requests:
                    self._by_plain_scope[request.scope].add(item.name)
            else:
                for label in _labels_needed(item):
                    self._by_label[label].add(item.name)
            if any(_clusters_per_row(branch.generator) > 1 for branch in item.spec.branches):
                self.joining.add(item.name)
            if {Plugin, Clusters} <= set(map(type, item.spec.walk())):
                self.mixed.add(item.name)
        # By set, and then by the name without its namespace.
        self.applications: defaultdict[str, dict[str, Application]] = defaultdict(dict)
        self.on_cluster: defaultdict[str, list[Application]] = defaultdict(list)
        for application in applications or ():
            if not application.terminating_since:
                self.applications[application.application_set][application.name.rpartition("/")[2]] = application
                self.on_cluster[application.cluster].append(application)

    def seeing(
        self, changes: Iterable[tuple[ClusterView, ClusterView]], scopes: Collection[str]
    ) -> list[ApplicationSet]:
        """The sets that could see one of these clusters change from one state to the other, or ask for these scopes."""
        labels, plain = {_EVERY_CLUSTER, *map(_scope_label, scopes)}, set(scopes)
        for old, new in changes:
            for member in (old, new):
                labels.update(map(_scope_label, member.scopes), member.secret.labels.items() if member.secret else ())
            same_row = old.cluster and new.cluster and old.cluster.server == new.cluster.server
            plain.update(old.scopes ^ new.scopes if same_row else {WHOLE_FLEET, *old.scopes, *new.scopes})
        names = {name for label in labels for name in self._by_label.get(label, ())}
        names.update(name for scope in plain for name in self._by_plain_scope.get(scope, ()))
        return [self.sets[name] for name in sorted(names)]


def _reads_only_names(item: ApplicationSet) -> bool:
    no_secrets = not any(isinstance(generator, Clusters) for generator in item.spec.walk())
    return no_secrets and not any(request.details or request.scope == ANY for request in item.requests)


def _scope_label(scope: str) -> _Label:
    return SCOPE_PREFIX + scope, "true"


def _labels_needed(item: ApplicationSet) -> Iterator[_Label]:
    """A cluster with none of these labels is invisible to the set."""
    for request in item.requests:
        yield _EVERY_CLUSTER if request.scope in ("", ANY) else _scope_label(request.scope)
    for generator in item.spec.walk():
        if isinstance(generator, Clusters):
            literal = (need for need in generator.selector if need.operator == "In" and "{{" not in str(need))
            need = next(literal, None)
            yield from [(need.key, value) for value in need.values] if need else [_EVERY_CLUSTER]


def _clusters_per_row(generator: Generator) -> int:
    if isinstance(generator, Plugin | Clusters):
        return 1
    counts = [_clusters_per_row(child) for child in generator.children]
    if isinstance(generator, Merge) and _CLUSTER_KEYS.intersection(generator.keys):
        # A list or Git inside a child could set the merge key to any cluster's.
        plain = all(
            isinstance(child, Plugin | Clusters) or not count
            for child, count in zip(generator.children, counts, strict=True)
        )
        return max(counts, default=0) if plain else sum(counts)
    return sum(counts)
