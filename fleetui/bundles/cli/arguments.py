"""The verbs and options of `fleetui bundle`."""

from argparse import ArgumentParser, Namespace

from fleetui.management.base import add_timeout, add_verb
from fleetui.management.files import read_files
from fleetui.management.once import add_once
from sync.bundles.actions.contents import content_of
from sync.bundles.core.content import Content


def add_verbs(parser: ArgumentParser) -> None:
    verbs = parser.add_subparsers(dest="verb", required=True, metavar="VERB")

    def verb(
        word: str, purpose: str, *, changes: bool = True, waits: bool = False, name: bool = True
    ) -> ArgumentParser:
        sub = add_verb(verbs, word, purpose, changes=changes)
        if name:
            sub.add_argument("name", help="the bundle")
        if waits:
            sub.add_argument("--wait", action="store_true", help="show progress, and fail unless all is applied")
            sub.add_argument("--ready", action="store_true", help="as --wait, until the objects are also ready")
            add_timeout(sub)
        return sub

    apply = verb("apply", "store manifests as a new revision, and roll it out", waits=True)
    diff = verb("diff", "show what apply would change", changes=False)
    for sub in (apply, diff):
        _add_submission(sub)
    diff.add_argument("--server", action="store_true", help="ask the clusters, by dry run")
    diff.add_argument("--cluster", action="append", default=[], help="only this cluster; repeatable")
    verb("list", "list the bundles", changes=False, name=False)
    status = verb("status", "show a rollout's progress and failures", changes=False, waits=True, name=False)
    status.add_argument("name", nargs="?", help="the bundle; without it, all are listed")
    verb("history", "list a bundle's revisions", changes=False)
    add_timeout(verb("sync", "check for drift now, and repair it"))
    verb("pause", "let no further cluster take a new revision")
    verb("resume", "go on after a pause, or past the clusters that stopped the rollout", waits=True)
    rollback = verb("rollback", "roll out an earlier revision's content again", waits=True)
    rollback.add_argument("--to", type=int, metavar="REVISION", help="by default the one before")
    for sub in (apply, rollback):
        sub.add_argument("-y", "--yes", action="store_true", help="go ahead even if most of the bundle is removed")
    verb("delete", "remove the bundle from its clusters", waits=True)
    approve = verb("approve", "approve the held removals that status shows", waits=True)
    approve.add_argument("plan", help="the ID that status shows")
    approve.add_argument("--keep", action="store_true", help="leave the objects in place, and stop managing them")
    abandon = verb("abandon", "stop waiting for a cluster to confirm a removal")
    abandon.add_argument("--cluster", action="append", required=True, help="its ID or full name; repeatable")


def content(args: Namespace) -> Content:
    files = read_files(args.filename, recursive=args.recursive)
    return content_of(
        files, args.namespace, args.adopt, args.force_conflicts, args.from_secret, args.only, args.sentinel
    )


def _add_submission(sub: ArgumentParser) -> None:
    origin = sub.add_mutually_exclusive_group(required=True)
    origin.add_argument(
        "-f", "--filename", action="append", default=[], metavar="PATH", help="a file, a folder or -; repeatable"
    )
    origin.add_argument(
        "--from-secret",
        default="",
        metavar="NAMESPACE/NAME",
        help="each cluster's own Secret on the hub, such as 'argocd/{cluster}-manifest'",
    )
    sub.add_argument(
        "--only", action="append", default=[], metavar="KIND/NAME-GLOB", help="pick and require these of it; repeatable"
    )
    sub.add_argument(
        "--sentinel", default="", metavar="KIND/[NAMESPACE/]NAME", help="update a cluster on which this is absent"
    )
    sub.add_argument("-R", "--recursive", action="store_true", help="also read subfolders")
    sub.add_argument("-n", "--namespace", default="default", help="for objects that name none (default)")
    sub.add_argument("--scope", action="append", default=[], help="aim at this scope's clusters; repeatable")
    add_once(sub, "-l", "--selector", help="aim at clusters whose membership labels match, such as env=prod")
    sub.add_argument("--all", action="store_true", help="aim at the whole fleet")
    add_once(sub, "--project", metavar="NUMBER", help="only in this fleet, of several")
    sub.add_argument("--adopt", action="store_true", help="take over objects that exist and are not fleetui's")
    sub.add_argument("--force-conflicts", action="store_true", help="also overwrite fields that controllers manage")
