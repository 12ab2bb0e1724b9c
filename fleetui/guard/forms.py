"""The form that approves held removals."""

from collections.abc import Sequence

from django import forms
from django.http import QueryDict

from sync.accounts.models import MAX_REASON_LENGTH
from sync.guard.actions.approvals import why_not_current
from sync.guard.core.removals import RemovalState
from sync.guard.core.wording import summaries
from sync.guard.queries.prune import PreviewItem, PrunePreview


class Approval(forms.Form):
    """It covers the ticked removals, or with none ticked all the held ones that match the page's filter."""

    reason = forms.CharField(max_length=MAX_REASON_LENGTH, error_messages={"required": "An approval needs a reason."})
    confirmation = forms.CharField(required=False)

    def __init__(
        self, current: PrunePreview, matching: Sequence[PreviewItem], plan: str, data: QueryDict | None
    ) -> None:
        """`plan` is the one that the form was opened with."""
        super().__init__(data)
        self.current, self.plan = current, plan
        self.offered = [item for item in matching if item.state is RemovalState.HELD]
        self.ticked = set(data.getlist("only")) if data else set()
        self.selected = sorted(self.ticked) or [item.id for item in self.offered]
        self.narrowed = len(self.offered) < current.held
        self.outdated = why_not_current(plan, anything_held=bool(current.held)) if plan != current.plan else ""

    def summaries(self) -> list[str]:
        return summaries(item.removal for item in self.offered) if self.narrowed else self.current.held_summaries

    def clean(self) -> None:
        phrase = f"remove {len(self.selected)}"
        if self.outdated:
            self.add_error(None, "This request approved nothing, because its plan is out of date.")
        elif not self.selected or not self.ticked <= {item.id for item in self.offered}:
            self.add_error(None, "Nothing was approved. Select held removals from the list.")
        elif self.cleaned_data.get("confirmation") != phrase:
            self.add_error("confirmation", f"Nothing was approved. Type exactly: {phrase}")
