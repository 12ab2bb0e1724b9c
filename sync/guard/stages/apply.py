"""Apply: writing the Secrets."""

from dataclasses import dataclass

from sync.guard.stages.plan import Plan
from sync.guard.stages.read import ROLE_FIX, Options
from sync.kube import client as kube
from sync.kube.apply import apply_steps
from sync.kube.core.steps import WRITES, Outcome, Step


@dataclass(frozen=True)
class Writes:
    # The steps that were tried or cannot be, with their outcomes.
    steps: list[Step]
    # The clusters whose Secret is not as planned.
    unwritten: set[str]


def apply(plan: Plan, options: Options) -> Writes:
    steps = plan.steps
    if not plan.writable:
        unwritten = {step.ref.name for step in steps if step.outcome in WRITES}
        return Writes([step for step in steps if step.outcome not in WRITES], unwritten)
    if steps and not options.dry_run:
        options.report("Writing Secrets")
        steps = apply_steps(kube.hub(options.settings), steps)
    return Writes(steps, {step.ref.name for step in steps if step.outcome in (Outcome.FAILED, Outcome.HELD)})


def write_failure(steps: list[Step]) -> str:
    if not (failed := [step for step in steps if step.outcome is Outcome.FAILED]):
        return ""
    reason = min(step.reason for step in failed).rstrip(".")
    fix = ROLE_FIX if "forbidden" in reason or reason.startswith("namespaces ") else "The next pass tries again."
    return f"Could not write {len(failed):,} of the Secrets: {reason}. {fix}"
