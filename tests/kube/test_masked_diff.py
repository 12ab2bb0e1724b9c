"""Diffs keep a Secret's values out wherever in it they were put, and stay quick for large objects."""

import pytest

from sync.kube.core.diff import masked_diff

SECRET = {"apiVersion": "v1", "kind": "Secret", "type": "Opaque", "metadata": {"name": "login"}}


@pytest.mark.parametrize(
    "fields",
    [
        {"stringdata": {"password": "hunter2"}},
        {"password": "hunter2"},
        {"kind": "secret", "stringData": {"password": "hunter2"}},
        {"metadata": {"name": "login", "annotations": {"kapp.k14s.io/original": '{"password":"hunter2"}'}}},
        {"metadata": {"name": "login", "annotations": {"objectset.rio.cattle.io/applied": "hunter2"}}},
    ],
)
def test_a_misspelt_secret_or_another_tools_copy_of_it_is_masked(fields):
    diff = masked_diff(None, SECRET | fields)
    assert "hunter2" not in diff and "type: Opaque" in diff


def test_a_large_object_that_changed_all_over_is_shown_without_context():
    before, after = (
        SECRET | {"kind": "ConfigMap", "data": {f"key{number:04}": text * (number % 2) for number in range(2_000)}}
        for text in ("old", "new")
    )
    header, *lines = masked_diff(before, after).splitlines()
    assert "too many changes" in header and len(lines) == 2_000
    assert (lines[0], lines[-1]) == ("-  key0001: old", "+  key1999: new")
