from argparse import ArgumentParser, Namespace
from collections.abc import Callable
from dataclasses import astuple, replace
from typing import Any

from django.utils import timezone

from fleetui.bundles.cli import arguments, text
from fleetui.management import base
from fleetui.management.waiting import dry_run_result, ticks
from sync.bundles.actions import control, submit
from sync.bundles.agents.queries import source_changes
from sync.bundles.core.content import Content, Target
from sync.bundles.queries import detail, preview, status, waves
from sync.common.core.errors import FleetuiError, NeedsConfirmation, Refused
from sync.common.core.shapes import as_data
from sync.common.core.wording import some
from sync.fleet.core.cluster_names import one_each


class Command(base.Command):
    help = "Keep manifests on the clusters of a scope."

    def add_arguments(self, parser: ArgumentParser) -> None:
        arguments.add_verbs(parser)

    def handle(self, *_: Any, **options: Any) -> None:
        getattr(self, f"_{options['verb']}")(Namespace(**options))

    def _apply(self, args: Namespace) -> None:
        target = arguments.target(args)
        content = arguments.content(args)
        self._submit(
            args, lambda yes: submit.apply(args.name, content, target, base.actor(), args.reason, confirmed=yes)
        )

    def _rollback(self, args: Namespace) -> None:
        if (args.server or args.cluster) and not args.dry_run:
            raise Refused("--server and --cluster are for a preview. Add --dry-run.")
        if args.dry_run:
            bundle, revision = preview.rollback_source(args.name, args.to)
            return self._preview(args, revision.content(), bundle.target)
        return self._submit(
            args, lambda yes: submit.rollback(args.name, args.to, base.actor(), args.reason, confirmed=yes)
        )

    def _diff(self, args: Namespace) -> None:
        target = arguments.target(args)
        self._preview(args, arguments.content(args), target)

    def _preview(self, args: Namespace, content: Content, target: Target) -> None:
        only = None
        if args.cluster:
            reached = {name for names in preview.situations(args.name, target).values() for name in names}
            only = set(one_each(args.cluster, reached, "that this change reaches"))
        if args.server or content.source or preview.may_adopt(args.name, content, target):
            result = dry_run_result(submit.request_dry_run(args.name, content, target, base.actor(), only))
        else:
            result = preview.client_side(args.name, content, target, only)
        result = replace(result, order=waves.order(args.name, content, target))
        self.emit(result, text.diff(result))
        if result.pending or any("failed" in group.counts for group in result.groups):
            raise FleetuiError("The dry run failed on some clusters.")

    def _list(self, args: Namespace) -> None:
        summaries = status.summaries(list(status.visible()))
        self.emit(summaries, text.listing(summaries))

    def _status(self, args: Namespace) -> None:
        if args.name:
            self._conclude(args)
        else:
            self._list(args)

    def _history(self, args: Namespace) -> None:
        bundle = status.find(args.name)
        rows = list(detail.revisions(bundle))
        cells = [(row["number"], row["created_at"], row["size"], row["actor"], row["reason"]) for row in rows]
        tables = [base.table(("revision", "made", "objects", "by", "reason"), cells)]
        if changes := source_changes(bundle):
            tables.append(base.table(("source changed", "cluster", "secret", "what"), map(astuple, changes)))
        self.emit(rows, "\n\n".join(tables))

    def _sync(self, args: Namespace) -> None:
        started = timezone.now()
        control.sync(args.name, base.actor(), args.reason)
        self._wait(args, lambda summary: not detail.is_busy(args.name))
        counts = detail.outcomes_since(args.name, started)
        self._report(args.name, f"Checked for drift: {text.tally(counts) or 'nothing differed'}.", changes=counts)
        if (summary := _summary(args.name)) and summary.counts.keys() - {"applied", "queued", "departed"}:
            raise FleetuiError(f"Bundle {args.name} is not in step on every cluster.")

    def _pause(self, args: Namespace) -> None:
        control.pause(args.name, base.actor(), args.reason)
        self._report(args.name)

    def _resume(self, args: Namespace) -> None:
        control.resume(args.name, base.actor(), args.reason)
        self._conclude(args)

    def _promote(self, args: Namespace) -> None:
        wave = control.promote(args.name, base.actor(), args.reason, revision=args.revision, wave=args.wave)
        self._conclude(args, f"Promoted beyond {wave}.")

    def _delete(self, args: Namespace) -> None:
        control.delete(args.name, base.actor(), args.reason)
        self._conclude(args, may_be_gone=True)

    def _approve(self, args: Namespace) -> None:
        control.approve(status.find(args.name), args.plan, base.actor(), args.reason, keep=args.keep)
        self._conclude(args, may_be_gone=True)

    def _abandon(self, args: Namespace) -> None:
        names = control.abandon(status.find(args.name), args.cluster, base.actor(), args.reason)
        self._report(args.name, f"Abandoned {some(names)}.", abandoned=names)

    def _submit(self, args: Namespace, action: Callable[[bool], submit.Submitted]) -> None:
        try:
            done = action(args.yes)
        except NeedsConfirmation as warning:
            self.confirm(warning, may_ask="-" not in getattr(args, "filename", ()))
            done = action(True)
        headline = f"Revision {done.revision} {'is stored' if done.new_revision else 'already has this content'}."
        self._conclude(args, headline, new_revision=done.new_revision)

    def _conclude(self, args: Namespace, headline: str = "", *, may_be_gone: bool = False, **facts: object) -> None:
        if not may_be_gone:
            status.find(args.name)
        waits = args.wait or args.ready
        if waits:
            self._wait(args, lambda summary: _is_settled(summary, args.ready))
        self._report(args.name, headline, **facts)
        if waits:
            self._require_success(args)

    def _wait(self, args: Namespace, finished: Callable[[status.Summary], bool]) -> None:
        last, since = "", timezone.now()
        for _ in ticks(args.name):
            summary, now = _summary(args.name), timezone.now()
            if summary is None or finished(summary):
                return
            if (line := text.progress(summary)) != last:
                last, since = line, now
                self.stderr.write(line, str)
            elif (now - since).total_seconds() > args.timeout:
                if not (summary.progressing or summary.status == "soaking" or detail.is_busy(args.name)):
                    return
                since = now  # a large bundle, the request budget, a deadline or a soak is no reason to give up

    def _report(self, name: str, headline: str = "", **facts: object) -> None:
        if not status.existing(name):
            return self.emit({"name": name, "status": "deleted", **facts}, f"{headline} {name} is deleted.".strip())
        found = status.bundle_status(name)
        return self.emit(as_data(found) | facts, f"{headline}\n{text.report(found)}".strip())

    def _require_success(self, args: Namespace) -> None:
        summary = _summary(args.name)
        if summary and summary.status == "needs promotion":
            raise FleetuiError(f"Bundle {summary.name} needs promotion to reach its other clusters.")
        if summary and summary.status not in ("applied", "no clusters"):
            raise FleetuiError(f"Bundle {summary.name} is {summary.status}.")
        if summary and getattr(args, "ready", False) and summary.ready < summary.clusters:
            raise FleetuiError(f"Bundle {summary.name} is applied, but not ready.")


def _summary(name: str) -> status.Summary | None:
    bundle = status.existing(name)
    return status.summaries([bundle])[0] if bundle else None


def _is_settled(summary: status.Summary, ready: bool) -> bool:
    """Whether only a person can take it further."""
    phases = summary.counts.keys()
    if summary.paused_by:
        return True
    if phases & {"pending", "removing"}:
        return False
    if summary.status in ("stopped", "needs promotion"):
        return True
    if summary.progressing or phases & {"queued", "waiting", "unreachable"}:
        return False
    return bool(phases) if summary.status == "deleting" else not ready or summary.ready == summary.applied
