"""A small seeded fleet, and seeded changes to it and to its Secrets."""

PROJECT = "123"
LOCATIONS = {"a": "us-east1", "b": "us-east1", "c": "europe-west1", "d": "europe-west1", "e": "global", "f": "us-east1"}
SCOPES = ["pay", "web", "pci"]
LABELS = {"env": ["prod", "staging", "dev"], "team": ["pay", "web"], "canary": ["true", ""]}
FOREIGN_LABEL = {"example.com/owner": ["platform", "data"]}  # on Secrets, and not fleetui's
HAND_EDIT = "hand edit"


def secret_name(cluster):
    return f"{cluster}.{LOCATIONS[cluster]}.{PROJECT}"


class Changes:
    """Each change returns its description, or nothing where the fleet leaves no room for it."""

    def __init__(self, chance, fleet, world):
        self.chance, self.fleet, self.world = chance, fleet, world

    def populate(self):
        for scope in SCOPES:
            self.fleet.add_scope(scope)
        for cluster in self.chance.sample(sorted(LOCATIONS), 5):
            self.register(cluster)
        for scope in SCOPES:
            if not self.clusters(scope):
                self.fleet.bind(self.chance.choice(self.clusters()), scope)

    def add_foreign_labels(self):
        for cluster in self.chance.sample(self.clusters(), 3):
            labels = {key: self.chance.choice(values) for key, values in FOREIGN_LABEL.items()}
            self.world.edit(secret_name(cluster), metadata={"labels": labels})

    def draw(self):
        """Makes one change, or several at once."""
        if self.chance.random() < 0.12:
            return [self.edit_secret()]
        kinds = [
            *[self.change_label, self.remove_label, self.add_label, self.unbind, self.bind] * 2,
            *[self.remove_cluster, self.add_cluster, self.register_again, self.relabel_all, self.move_binding],
            *[self.remove_cluster, self.toggle_scope, self.empty_scope],
        ]
        count, made = self.chance.choice([1, 1, 1, 2, 3]), []
        while len(made) < count:
            if clusters := self.clusters():
                made += filter(None, [self.chance.choice(kinds)(self.chance.choice(clusters))])
        return made

    def clusters(self, scope=None):
        return sorted(cluster for cluster, _ in self.fleet.clusters(scope))

    def scopes_of(self, cluster):
        return [scope for scope in self.fleet.scopes() if cluster in self.clusters(scope)]

    def labels(self, cluster):
        return self.fleet.items["memberships"][f"{LOCATIONS[cluster]}/memberships/{cluster}"].get("labels", {})

    def register(self, cluster, **options):
        shares = {"env": 0.95, "team": 0.8, "canary": 0.4}
        labels = {key: self.chance.choice(LABELS[key]) for key in LABELS if self.chance.random() < shares[key]}
        self.fleet.add_cluster(cluster, LOCATIONS[cluster], labels, **options)
        for scope in self.fleet.scopes():
            if self.chance.random() < 0.5:
                self.fleet.bind(cluster, scope)
        return f"{cluster} with {labels} in {self.scopes_of(cluster)}"

    def add_cluster(self, _cluster):
        absent = sorted(LOCATIONS.keys() - self.clusters())
        return absent and f"new membership: {self.register(self.chance.choice(absent))}"

    def remove_cluster(self, cluster):
        if len(self.clusters()) > 2:
            self.fleet.remove_cluster(cluster)
            return f"membership gone: {cluster}"
        return None

    def register_again(self, cluster):
        self.fleet.remove_cluster(cluster)
        kind = self.chance.choice(["gkeCluster", "onPremCluster"])  # their gateway addresses differ
        return f"registered again: {kind} {self.register(cluster, kind=kind)}"

    def bind(self, cluster):
        if free := sorted(set(self.fleet.scopes()) - set(self.scopes_of(cluster))):
            self.fleet.bind(cluster, scope := self.chance.choice(free))
            return f"new binding: {cluster} in {scope}"
        return None

    def unbind(self, cluster):
        if scopes := self.scopes_of(cluster):
            self.fleet.unbind(cluster, scope := self.chance.choice(scopes))
            return f"binding gone: {cluster} in {scope}"
        return None

    def move_binding(self, cluster):
        made = list(filter(None, [self.unbind(cluster), self.bind(cluster)]))
        return made and f"binding moved: {made}"

    def toggle_scope(self, cluster):
        if absent := sorted(set(SCOPES) - set(self.fleet.scopes())):
            self.fleet.add_scope(absent[0])
            self.fleet.bind(cluster, absent[0])
            return f"scope back: {absent[0]} with {cluster}"
        self.fleet.remove_scope(scope := self.chance.choice(SCOPES))
        return f"scope gone: {scope}"

    def empty_scope(self, _cluster):
        clusters = self.clusters(scope := self.chance.choice(SCOPES))
        for cluster in clusters:
            self.fleet.unbind(cluster, scope)
        return clusters and f"scope emptied: {scope}"

    def add_label(self, cluster):
        if absent := sorted(LABELS.keys() - self.labels(cluster).keys()):
            return f"new label: {self._set_label(cluster, self.chance.choice(absent))}"
        return None

    def change_label(self, cluster):
        if present := sorted(self.labels(cluster)):
            return f"label differs: {self._set_label(cluster, self.chance.choice(present))}"
        return None

    def remove_label(self, cluster):
        if labels := dict(self.labels(cluster)):
            del labels[key := self.chance.choice(sorted(labels))]
            self.fleet.relabel(cluster, labels)
            return f"label gone: {key} on {cluster}"
        return None

    def relabel_all(self, _cluster):
        key = self.chance.choice(sorted(LABELS))
        return f"all relabelled: {[self._set_label(cluster, key) for cluster in self.clusters()]}"

    def edit_secret(self):
        """Somebody edits one of fleetui's labels by hand. The change under test is its repair."""
        name = secret_name(self.chance.choice(self.clusters()))
        choices = {f"label.fleetui/{key}": values for key, values in LABELS.items()}
        choices |= {f"scope.fleetui/{scope}": ["true"] for scope in SCOPES}
        key = self.chance.choice(sorted(choices))
        value = self.chance.choice([each for each in [None, *choices[key]] if each != self.world.labels(name).get(key)])
        self.world.edit(name, metadata={"labels": {key: value}})
        return f"{HAND_EDIT}: {key}={value} on {name}"

    def _set_label(self, cluster, key):
        labels = self.labels(cluster)
        value = self.chance.choice([each for each in LABELS[key] if each != labels.get(key)])
        self.fleet.relabel(cluster, labels | {key: value})
        return f"{key} from {labels.get(key)!r} to {value!r} on {cluster}"
