import pytest

from sync.bundles.core.editing import editable


@pytest.mark.parametrize(("version", "kind"), [("v1", "Secert"), ("core/v1", "Secret"), ("v1", "Secret")])
@pytest.mark.parametrize("part", ["data", "stringData"])
def test_a_value_that_ran_into_its_key_is_never_printed(version, kind, part):
    obj = {"apiVersion": version, "kind": kind, "metadata": {"name": "login"}, part: {"password:hunter2": ""}}
    assert "hunter2" not in editable([obj])
