import pytest
from hypothesis import given
from hypothesis import strategies as st

from sync.common.core import selectors
from sync.common.core.errors import Refused

LABELS = {"env": "prod", "tier": ""}


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("", True),
        ("env=prod, tier", True),
        ("env == dev", False),
        ("tier=", True),
        ("zone!=a", True),
        ("env in (dev, prod),!gpu", True),
        ("env notin (prod)", False),
        ("zone in (a)", False),
    ],
)
def test_selectors_match_as_in_kubernetes(text, expected):
    assert selectors.matches(selectors.parse(text), LABELS) is expected


@pytest.mark.parametrize("text", ["env=a=b", "env in ()", "env in (a", "=x", "a,,b", "a b", "x" * 3000])
def test_a_bad_selector_is_refused(text):
    with pytest.raises(Refused):
        selectors.parse(text)


@given(st.dictionaries(st.sampled_from("abc"), st.sampled_from("xy")), st.sampled_from("abc"), st.sampled_from("xy"))
def test_each_operator_has_its_opposite(labels, key, value):
    for one, other in [("{}={}", "{}!={}"), ("{} in ({})", "{} notin ({})"), ("{}", "!{}")]:
        both = [selectors.matches(selectors.parse(form.format(key, value)), labels) for form in (one, other)]
        assert sorted(both) == [False, True]
