"""What it takes to get from the active grants to those in a file."""

from collections import defaultdict
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import NamedTuple

from sync.access.core.terms import Terms
from sync.common.core.plan_ids import plan_id
from sync.common.core.wording import stamp
from sync.kube.core.steps import Outcome


class GrantChange(NamedTuple):
    outcome: Outcome
    before: Terms | None
    after: Terms | None

    @property
    def terms(self) -> Terms:
        terms = self.after or self.before
        assert terms
        return terms

    @property
    def revokes(self) -> bool:
        return self.outcome in (Outcome.DELETED, Outcome.RECREATED)

    @property
    def detail(self) -> str:
        if self.outcome is Outcome.UPDATED:
            return "made by hand; the file takes it over"
        if self.before and self.after:
            reach = f" on {self.before.narrowed_to or 'the whole scope'}" * (self.before.target != self.after.target)
            return f"was {self.before.role}{reach} {_lifetime(self.before)}, now {_lifetime(self.after)}"
        return _lifetime(self.terms) if self.terms.expires_at else ""


@dataclass(frozen=True)
class GrantsDiff:
    changes: list[GrantChange]
    unchanged: int
    # Grants that were made by hand and are not in the file. They stay.
    by_hand: int
    # The file has lost more than half of its grants, as one that is cut short would.
    shrinks: bool

    @property
    def plan(self) -> str:
        return plan_id(self.changes)

    @property
    def revocations(self) -> int:
        return sum(change.revokes for change in self.changes)

    def facts(self) -> dict[str, object]:
        changes = [{"outcome": each.outcome, "detail": each.detail} | each.terms._asdict() for each in self.changes]
        return vars(self) | {"plan": self.plan, "revocations": self.revocations, "changes": changes}


def compare(active: Mapping[Terms, bool], wanted: Collection[Terms]) -> GrantsDiff:
    """`active` says of each grant whether it is the file's."""
    in_file = {terms for terms, from_file in active.items() if from_file}
    revoked: dict[Terms, list[Terms]] = defaultdict(list)
    for terms in sorted(in_file.difference(wanted), key=repr):
        revoked[_holder(terms)].append(terms)
    changes = []
    for terms in sorted(set(wanted) - in_file, key=repr):
        if terms in active:
            changes.append(GrantChange(Outcome.UPDATED, terms, terms))
        elif replaced := revoked.get(_holder(terms)):
            changes.append(GrantChange(Outcome.RECREATED, replaced.pop(), terms))
        else:
            changes.append(GrantChange(Outcome.CREATED, None, terms))
    changes += [GrantChange(Outcome.DELETED, terms, None) for rest in revoked.values() for terms in rest]
    by_hand = len(active.keys() - in_file - set(wanted))
    return GrantsDiff(changes, len(in_file.intersection(wanted)), by_hand, shrinks=len(wanted) < len(in_file) / 2)


def _holder(terms: Terms) -> Terms:
    return terms._replace(role="", expires_at=None, cluster="", selector="")


def _lifetime(terms: Terms) -> str:
    return f"until {stamp(terms.expires_at)}" if terms.expires_at else "without end"
