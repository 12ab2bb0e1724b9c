"""Filters that need no scan of the table to draw themselves."""

from collections.abc import Iterator
from datetime import UTC, date, datetime, time, timedelta
from typing import Any

from django.contrib import admin
from django.db.models import QuerySet
from django.http import HttpRequest
from django.utils import timezone

from sync.common.core.errors import Refused
from sync.fleet.models.fleet import Fleet


class DateFilter(admin.ListFilter):
    """Whole days of the admin's `date_field`, both ends included."""

    def __init__(self, request: HttpRequest, params: dict[str, Any], model: Any, model_admin: Any) -> None:
        self.field = model_admin.date_field
        self.title = "date"
        super().__init__(request, params, model, model_admin)
        self.since, self.until = (_day(name, params.pop(name, [""])[-1]) for name in self.expected_parameters())
        if self.since and self.until and self.since > self.until:
            raise Refused(f"The dates are the wrong way round: {self.since} is after {self.until}.")

    def has_output(self) -> bool:
        return True

    def expected_parameters(self) -> list[Any]:
        return ["since", "until"]

    def queryset(self, request: HttpRequest, queryset: QuerySet[Any]) -> QuerySet[Any]:
        ends = (("gte", self.since, time.min), ("lte", self.until, time.max))
        return queryset.filter(
            **{f"{self.field}__{lookup}": datetime.combine(day, hour, UTC) for lookup, day, hour in ends if day}
        )

    def choices(self, changelist: Any) -> Iterator[Any]:
        for label, days in (("All", 0), ("Today", 1), ("Last 7 days", 7), ("Last 30 days", 30)):
            since = timezone.now().date() - timedelta(days - 1) if days else None
            yield {
                "display": label,
                "selected": (self.since, self.until) == (since, None),
                "query_string": changelist.get_query_string({"since": since, "until": None}),
            }


def _day(name: str, text: str) -> date | None:
    try:
        return date.fromisoformat(text) if text else None
    except ValueError:
        raise Refused(f"{text!r} is not a date. Write {name} like 2026-01-31.") from None


class ChoiceFilter(admin.SimpleListFilter):
    """Subclasses give `lookups` and `narrow`."""

    def has_output(self) -> bool:
        return True

    def queryset(self, request: HttpRequest, queryset: QuerySet[Any]) -> QuerySet[Any]:
        value, known = self.value(), [str(choice) for choice, _ in self.lookup_choices]
        if value is None:
            return queryset
        if value not in known:
            raise Refused(f"There is no {self.title} {value!r}. Choose from: {', '.join(known) or 'none yet'}.")
        return self.narrow(queryset, value)

    def narrow(self, queryset: QuerySet[Any], value: str) -> QuerySet[Any]:
        return queryset.filter(**{str(self.parameter_name): value})


class FleetFilter(ChoiceFilter):
    title = parameter_name = "fleet"

    def lookups(self, request: HttpRequest, model_admin: Any) -> list[tuple[str, str]]:
        return list(Fleet.objects.order_by("pk").values_list("pk", "pk"))


class StandingFilter(ChoiceFilter):
    title = parameter_name = "standing"

    def lookups(self, request: HttpRequest, model_admin: Any) -> list[tuple[str, str]]:
        return [("current", "Current"), ("ended", "Ended")]

    def narrow(self, queryset: QuerySet[Any], value: str) -> QuerySet[Any]:
        return queryset.filter(last_seen__isnull=value == "current")


def choices_of(field: str) -> type[ChoiceFilter]:
    class FieldFilter(ChoiceFilter):
        title = parameter_name = field

        def lookups(self, request: HttpRequest, model_admin: Any) -> list[tuple[str, str]]:
            return list(model_admin.opts.get_field(field).flatchoices)

    return FieldFilter
