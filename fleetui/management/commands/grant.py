import time
from argparse import ArgumentParser, Namespace
from collections.abc import Sequence
from typing import Any

from fleetui.access.cli import arguments, text
from fleetui.management import base
from fleetui.management.waiting import ticks
from sync.access.actions import file, grants
from sync.access.core.file import write_grants
from sync.access.core.terms import RequestedGrant
from sync.access.models import Grant
from sync.access.queries import grants as queries
from sync.access.queries.overlap import kept_after
from sync.bundles.core.schedule import DeliveryState
from sync.bundles.models.delivery import Heartbeat
from sync.bundles.queries.waits import waits
from sync.common.core.errors import FleetuiError, NeedsConfirmation, Refused
from sync.common.core.modes import Mode
from sync.common.models import Installation

_MAY_MEND = {DeliveryState.PENDING, DeliveryState.QUEUED, DeliveryState.WAITING, DeliveryState.UNREACHABLE}
_SUCCESSES = ("active", "no clusters", "revoked", "expired")


class Command(base.Command):
    help = "Give or revoke a cluster role on the clusters of a scope."

    def add_arguments(self, parser: ArgumentParser) -> None:
        arguments.add_verbs(parser)

    def handle(self, *ids: str, **options: Any) -> None:
        getattr(self, f"_{options['verb']}")(Namespace(**options))

    def _add(self, args: Namespace) -> None:
        request = arguments.request(args)
        try:
            done = grants.add(request, base.actor(), args.reason, confirmed=args.yes)
        except NeedsConfirmation as warning:
            self.confirm(warning)
            done = grants.add(request, base.actor(), args.reason, confirmed=True)
        self._conclude_by_hand(args, done)

    def _revoke(self, args: Namespace) -> None:
        request = arguments.request(args)
        if not args.ids:
            done = grants.revoke(request, base.actor(), args.reason)
        elif request == RequestedGrant(users=[], groups=[], service_accounts=[], namespaces=[], clusters=[]):
            done = grants.revoke_named(args.ids, base.actor(), args.reason)
        else:
            raise Refused("Name the grants either by ID or by their options.")
        self._conclude_by_hand(args, done)

    def _list(self, args: Namespace) -> None:
        if args.scope and not Grant.objects.filter(scope=args.scope).exists():
            queries.require_scope(args.scope)
        wanted = queries.GrantFilter(scope=args.scope, show="all" * args.all)
        found = queries.progress(list(queries.find_grants(wanted)))
        self.emit([each.facts() for each in found], text.listing(found))

    def _status(self, args: Namespace) -> None:
        names = [queries.find(name).name for name in args.ids]
        found, facts, parts = self._waited(args, names), [], []
        for each in found:
            rows, gone = list(queries.clusters_of(each.grant)), list(queries.confirmations(each.grant))
            kept, waiting = kept_after([each.grant.name]), waits(each.grant.name)
            facts.append(each.facts() | {"deliveries": rows, "confirmations": gone, "other_access": kept.lines})
            facts[-1]["waits"] = waiting
            parts += [text.listing([each]), "\n".join(waiting), text.clusters(rows) if rows else ""]
            parts += [text.confirmations(gone) if gone else "", kept.after_revoking()]
        self.emit(facts, "\n\n".join(filter(None, parts)))
        _require_success(args, found)

    def _diff(self, args: Namespace) -> None:
        found = file.diff(arguments.filed(args))
        self.emit(found.facts(), text.diff(found))

    def _apply(self, args: Namespace) -> None:
        wanted = arguments.filed(args)
        shown = file.diff(wanted)
        (self.stderr if self.as_json else self.stdout).write(text.diff(shown), str)
        options = {"actor": base.actor(), "reason": args.reason, "allow_shrinking": args.allow_shrinking}
        try:
            found, names = file.apply(wanted, plan=args.plan, confirmed=args.yes, **options)
        except NeedsConfirmation as warning:
            self.confirm(warning, may_ask=args.filename != "-")
            found, names = file.apply(wanted, plan=shown.plan, **options)
        kept = kept_after(names)
        headline = f"Applied. {kept.after_revoking()}".strip() if found.changes else "Nothing to change."
        self._conclude(args, names, headline, other_access=kept.lines, **found.facts())

    def _export(self, args: Namespace) -> None:
        written = write_grants(grant.terms for grant in Grant.objects.active())
        self.emit({"file": written}, written)

    def _abandon(self, args: Namespace) -> None:
        count = grants.abandon(args.cluster, base.actor(), args.reason, args.ids)
        self.emit({"abandoned": count}, f"Bindings abandoned: {count:,}. The access report keeps naming them.")

    def _approve(self, args: Namespace) -> None:
        count = grants.approve(args.cluster, base.actor(), args.reason)
        self.emit({"approved": count}, f"Removals approved: {count:,}.")

    def _conclude_by_hand(self, args: Namespace, done: grants.GrantsResult) -> None:
        others = {"others": [grant.facts() for grant in done.others.grants], "other_access": done.others.lines}
        self._conclude(args, [grant.name for grant in done.grants], done.message(), changed=done.changed, **others)

    def _conclude(self, args: Namespace, names: Sequence[str], headline: str, **facts: object) -> None:
        found = self._waited(args, names)
        lines = [headline, *([text.listing(found)] if found else [])]
        lines += [f"{name}: {reason}" for name, reason in queries.causes(names)]
        if found and Installation.get().effective_mode is Mode.OBSERVE:
            lines.append("In observe mode nothing is sent to any cluster, so none has changed.")
        elif any(each.busy for each in found) and not Heartbeat.is_fresh():
            lines.append("No worker is running, so no cluster has changed yet. Start `fleetui serve`, or add --wait.")
        self.emit(facts | {"grants": [each.facts() for each in found]}, "\n".join(lines))
        _require_success(args, found)

    def _waited(self, args: Namespace, names: Sequence[str]) -> list[queries.Progress]:
        def look() -> list[queries.Progress]:
            return queries.progress(list(Grant.objects.filter(name__in=names).order_by("pk")))

        last, since = None, time.monotonic()
        for _ in ticks(*names) if args.wait and names else ():
            outstanding = [each.outstanding for each in look()]
            if not any(states.keys() & _MAY_MEND for states in outstanding):
                break
            # Waiting for the request budget is no reason to give up.
            if outstanding != last or any(DeliveryState.PENDING in states for states in outstanding):
                last, since = outstanding, time.monotonic()
            elif time.monotonic() - since > args.timeout:
                break
        return look()


def _require_success(args: Namespace, found: Sequence[queries.Progress]) -> None:
    if args.wait and (short := [each for each in found if each.state not in _SUCCESSES]):
        grant, state, summary = short[0].grant, short[0].state, short[0].summary
        raise FleetuiError(f"The grant to {grant} ({grant.name}) is still {state}: {summary}. A worker keeps trying.")
