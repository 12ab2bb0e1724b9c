from datetime import UTC, datetime, timedelta

from hypothesis import given
from hypothesis import strategies as st

from sync.fleet.core.poll import Listing, Poll, read_poll
from sync.fleet.core.topology import Cluster, Scope, Topology
from sync.guard.core import holds
from sync.guard.core.changes import absences
from sync.guard.core.removals import Policy, without

NOW = datetime(2027, 1, 1, tzinfo=UTC)
POLICY = Policy(timedelta(0), 10)
NAMES = [f"n{number}.{('us-east1', 'asia-east1')[number % 2]}.1" for number in range(12)]
PAIRS = [(name, scope) for name in NAMES for scope in "xy"]

json_values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.text(max_size=3),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(["code", "gkeCluster"]), inner),
    max_leaves=4,
)


@st.composite
def situations(draw):
    clusters = {name: Cluster(name, "", "", "", {}) for name in draw(st.sets(st.sampled_from(NAMES), min_size=1))}
    bindings = {pair: ("id",) for pair in draw(st.sets(st.sampled_from(PAIRS))) if pair[0] in clusters}
    published = Topology(clusters, {name: Scope(name, {}) for name in "xy"}, bindings)
    hidden = draw(st.sets(st.sampled_from([*NAMES, *PAIRS, *"xy"]), max_size=10))
    parts = ({key: value for key, value in part.items() if key not in hidden} for part in vars(published).values())
    return published, Poll("1", *parts, unreachable=draw(st.sets(st.just("asia-east1"))))


@given(situations())
def test_what_goes_without_approval_is_small_empties_nothing_and_is_not_in_the_dark(situation):
    published, poll = situation
    removals = holds.judge(published, holds.track(absences(published, poll), poll, {}, NOW), [], POLICY, NOW)
    left = without(published, [removal for removal in removals.values() if not removal.hold])
    assert left.clusters and len(published.clusters) - len(left.clusters) <= 3
    for scope, members in left.clusters_by_scope().items():
        before = published.clusters_by_scope()[scope]
        assert bool(members) == bool(before) and len(before) - len(members) <= 3
    assert all(name in left.clusters for name in published.clusters if not poll.proves_absence_of(name))
    assert all(pair in left.bindings for pair in published.bindings if not poll.proves_absence_of(pair[0]))


@given(st.dictionaries(st.sampled_from(["name", "labels", "state", "endpoint", "uniqueId"]), json_values))
def test_no_shape_of_a_listed_membership_reads_as_its_absence(fields):
    item = {"name": "projects/p/locations/us-east1/memberships/a"} | fields
    poll = read_poll("1", Listing([item], []), Listing([], []), Listing([], []))
    assert "a.us-east1.1" in poll.clusters or not poll.proves_absence_of("a.us-east1.1")
