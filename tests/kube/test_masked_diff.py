"""Diffs keep a Secret's values out wherever in it they were put, and stay quick for large objects."""

import pytest

from sync.kube.core.diff import masked_diff, scrubbed

SECRET = {"apiVersion": "v1", "kind": "Secret", "type": "Opaque", "metadata": {"name": "login"}}


@pytest.mark.parametrize(
    "fields",
    [
        {"stringdata": {"password": "hunter2"}},
        {"password": "hunter2"},
        {"stringData": {"password:hunter2": None}},
        {"kind": "Secert", "apiVersion": "core/v1", "data": {"password": "hunter2"}},
        {"kind": "ConfigMap", "stringData": {"password": "hunter2"}},
        {"kind": "secret", "stringData": {"password": "hunter2"}},
        {"metadata": {"name": "login", "annotations": {"kapp.k14s.io/original": '{"password":"hunter2"}'}}},
        {"metadata": {"name": "login", "annotations": {"objectset.rio.cattle.io/applied": "hunter2"}}},
    ],
)
def test_a_misspelt_secret_or_another_tools_copy_of_it_is_masked(fields):
    diff = masked_diff(None, SECRET | fields)
    assert "hunter2" not in diff and "type: Opaque" in diff


def test_a_servers_message_loses_the_values_of_a_misspelt_secret():
    faulty = SECRET | {"kind": "Secrte", "stringData": {"password": "hunter2", "user:hunter3": None}}
    assert scrubbed("denied: hunter2, .stringData.user:hunter3", faulty) == "denied: ***, .stringData.***"


def test_a_multi_line_value_is_compared_line_by_line_as_it_was_written():
    before, after = (
        SECRET | {"kind": "ConfigMap", "data": {"run.sh": f"echo 'it''s 🙂' \n\n\tport={port}\n"}} for port in (1, 2)
    )
    assert masked_diff(before, after).splitlines()[1:6] == [
        "   run.sh: |",
        "     echo 'it''s 🙂' ",
        "     ",
        "-    \tport=1",
        "+    \tport=2",
    ]


def test_a_large_object_that_changed_all_over_is_shown_without_context():
    before, after = (
        SECRET | {"kind": "ConfigMap", "data": {f"key{number:04}": text * (number % 2) for number in range(2_000)}}
        for text in ("old", "new")
    )
    header, *lines = masked_diff(before, after).splitlines()
    assert "too many changes" in header and len(lines) == 2_000
    assert (lines[0], lines[-1]) == ("-  key0001: old", "+  key1999: new")
