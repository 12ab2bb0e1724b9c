"""The fields of the bundle form that say how it is rolled out."""

from typing import Any

from django import forms

from sync.bundles.actions.ordering import with_rollout
from sync.bundles.core.content import Target
from sync.bundles.core.waves import RolloutPolicy, Wave


class RolloutForm(forms.Form):
    waves = forms.CharField(
        required=False,
        widget=forms.Textarea({"rows": 3, "spellcheck": "false"}),
        help_text="One on each line, such as env=dev:30m (a soak), env=staging:promote or env=prod.",
    )
    canary = forms.CharField(label="Or a canary", required=False, help_text="The cluster that goes first.")
    deadline = forms.CharField(
        required=False, initial=RolloutPolicy.deadline, help_text="How long a cluster may take to become ready."
    )
    no_health_gate = forms.BooleanField(label="Do not wait for readiness between batches", required=False)


def initial_rollout(policy: RolloutPolicy) -> dict[str, Any]:
    return {
        "waves": "\n".join(map(str, policy.waves)),
        "canary": policy.canary,
        "deadline": policy.deadline,
        "no_health_gate": not policy.health_gate,
    }


def with_submitted_rollout(target: Target, form: dict[str, Any]) -> Target:
    waves = [Wave.parse(line) for line in form["waves"].splitlines() if line.strip()]
    return with_rollout(target, waves, form["canary"], not form["no_health_gate"], form["deadline"] or None)
