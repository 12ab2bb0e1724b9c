"""The `fleetui` command: Django's management commands, with errors as one line."""

import atexit
import gc
import io
import os
import signal
import sys

from sync.common.core.errors import FleetuiError

HELP = """\
usage: fleetui COMMAND [options]

Connects a GKE fleet to Argo CD.

Run
  demo         Try the whole product on a local sandbox
  serve        Start the web server and the worker
  sync         Run one pass now
  status       Show each fleet's state and its age
  doctor       Check the set-up, and print the fixes
  parity       Compare answers with a running fleet-argocd-plugin

Guard removals
  prune        Preview removals, approve held ones, or withdraw that
  freeze       Stop all removals (unfreeze resumes them)
  protect      Stop one cluster's removal (unprotect allows it)
  mode         Switch between full, no-prune and observe

Deliver
  bundle       Keep manifests on a scope's clusters
  certificates List the bundles' certificates, or rotate them
  grant        Give or revoke a role on a scope's clusters
  access       Show who has, or had, access
  orphan       Find, adopt or remove objects that the database does not expect

Administer
  user         Manage logins
  token        Manage API tokens
  backup       Write the database and its key to one file
  restore      Load a backup, into SQLite or PostgreSQL

`fleetui COMMAND --help` explains one command. `fleetui help` also lists Django's own."""


def main() -> None:
    if sys.argv[1:] in ([], ["-h"], ["--help"]):
        print(HELP)
        return
    if sys.argv[1] == "serve":
        # A container's first process never gets a signal that it has no handler for.
        signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a manifest can hold what the locale cannot show
    # Start-up makes objects that all live on, so looking through them for garbage is wasted, as it is at exit.
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)
    from django.core import management

    try:
        if sys.argv[1] == "demo":
            # Without settings, so that the user's configuration and data folder are never read.
            management.load_command_class("fleetui", "demo").run_from_argv(sys.argv)
        else:
            os.environ["DJANGO_SETTINGS_MODULE"] = "fleetui.settings"
            management.execute_from_command_line(["fleetui", *sys.argv[1:]])
    except FleetuiError as error:
        sys.exit(f"fleetui: {error}")
    except KeyboardInterrupt:
        sys.exit(130)
