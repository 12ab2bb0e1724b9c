"""A list that never counts its rows, and never shows them unfiltered because a parameter was bad.

The stock list counts the table twice for every page, and drops or redirects what it does not understand.
"""

import re
from typing import Any

from django.contrib.admin.exceptions import DisallowedModelAdminLookup
from django.contrib.admin.options import IncorrectLookupParameters
from django.contrib.admin.views import main
from django.core.exceptions import ValidationError
from django.db.models import QuerySet
from django.http import HttpRequest

from sync.common.core.errors import Refused

_OWN_PARAMETERS = {main.SEARCH_VAR, main.ORDER_VAR, main.PAGE_VAR}


class ChangeList(main.ChangeList):
    def get_filters(self, request: HttpRequest) -> Any:
        filters = super().get_filters(request)
        # Django would take any lookup on any column, a hidden one included.
        known = _OWN_PARAMETERS.union(*(spec.expected_parameters() for spec in filters[0]))
        for name, values in request.GET.lists():
            if name not in known:
                raise Refused(f"This list has no filter {name!r}.")
            if len(values) > 1:
                raise Refused(f"Give the filter {name!r} only once.")
        return filters

    def get_queryset(self, request: HttpRequest, exclude_parameters: Any = None) -> QuerySet[Any]:
        try:
            return super().get_queryset(request, exclude_parameters)
        except (
            IncorrectLookupParameters,
            DisallowedModelAdminLookup,
            ValidationError,
            ValueError,
            OverflowError,
        ) as error:
            raise Refused(f"A filter has a value that it cannot take: {error}") from error

    def get_ordering(self, request: HttpRequest, queryset: QuerySet[Any]) -> list[Any]:
        """By one column, with ties in the same direction, which lets the database walk an index."""
        order = self.params.get(main.ORDER_VAR)
        if order is None:
            return super().get_ordering(request, queryset)
        columns = {str(index): name for index, name in enumerate(self.list_display) if name in (self.sortable_by or ())}
        if (column := columns.get(order.removeprefix("-"))) is None:
            raise Refused(f"This list cannot be sorted by column {order!r}.")
        sign = "-" if order.startswith("-") else ""
        return [f"{sign}{column}", f"{sign}pk"]

    def get_results(self, request: HttpRequest) -> None:
        page = request.GET.get(main.PAGE_VAR, "1")
        if not re.fullmatch(r"[1-9][0-9]{0,6}", page):
            raise Refused(f"The page is {page!r}. Use a number from 1 to 9,999,999.")
        start = (self.page_num - 1) * self.list_per_page
        rows = list(self.queryset[start : start + self.list_per_page + 1])
        if start and not rows:
            raise Refused(f"There is no page {page}: the list ends before it.")
        self.result_list = rows[: self.list_per_page]
        self.result_count = start + len(rows)
        self.first_row, self.last_row = start + 1, start + len(self.result_list)
        self.previous_page = start and self.get_query_string({main.PAGE_VAR: self.page_num - 1})
        self.next_page = len(rows) > self.list_per_page and self.get_query_string({main.PAGE_VAR: self.page_num + 1})

    def menus(self) -> list[tuple[str, list[Any]]]:
        return [(str(spec.title), list(spec.choices(self))) for spec in self.filter_specs]
