import re
from pathlib import Path

from sync import config

PAGE = (Path(__file__).parents[2] / "docs/configuration.md").read_text()
ROWS = dict(re.findall(r"(?m)^\| `([A-Z_]+)` \| (.*?) \|", PAGE))
SOURCE = Path(config.__file__).read_text()


def test_the_page_lists_exactly_the_variables_that_are_read():
    read = {name.removesuffix("_FILE") for name in re.findall(r'"([A-Z][A-Z_]{3,})"', SOURCE)}
    assert ROWS.keys() == read


def test_the_page_gives_each_number_its_real_default():
    defaults = re.findall(r'read\.number\(\s*"(\w+)",\s*([\d_.]+)', SOURCE)
    assert defaults
    assert {name: float(ROWS[name].replace(",", "")) for name, _ in defaults} == {
        name: float(value) for name, value in defaults
    }
