import re
from pathlib import Path

import pytest

from tests.docs.generate import PAGES
from tests.docs.pages import DOCS
from tests.docs.sources import sites, sites_in

CHECK = '''
def swap_is_off(host) -> Iterator[Finding]:
    """The kubelet exits.

    For maintainers.
    """
    message, fix = f"{host.name} swaps", "swapoff -a"
    yield warning_if(host.spare, blocker("swap-on", message, fix))
    yield Finding("swap-noted", Severity.INFO, "noted")
'''


@pytest.mark.parametrize("name", PAGES)
def test_a_generated_page_is_current(name):
    assert (DOCS / name).read_text().splitlines() == PAGES[name]().splitlines(), "run: make docs"


def test_a_finding_is_read_with_its_severities_reason_and_words():
    swap, noted = sites_in(CHECK, Path("bootstrap/checks/topics/swap.py"))
    assert (swap.id, swap.severities, swap.reason) == ("swap-on", {"blocker", "warning"}, "The kubelet exits.")
    assert (swap.message, swap.fix) == ("… swaps", "swapoff -a")
    assert (noted.id, noted.severities, noted.message) == ("swap-noted", {"info"}, "noted")


@pytest.mark.parametrize("call", ["blocker(id, 'm')", "findings.warning(f'{x}-y', 'm')", "Finding(id='x')"])
def test_an_id_that_is_no_literal_cannot_slip_past_the_page(call):
    with pytest.raises(ValueError, match=r"table\.py:1"):
        list(sites_in(call, Path("table.py")))


def test_every_id_is_kebab_case_and_explained():
    assert [site.id for site in sites() if not re.fullmatch(r"[a-z0-9]+(-[a-z0-9]+)*", site.id)] == []
    assert re.findall(r"(?m)^.*\|  \|.*", PAGES["findings.md"]()) == []


def test_the_guides_tables_list_only_ids_that_exist():
    tables = [
        rows
        for path in DOCS.glob("*.md")
        for rows in re.findall(r"(?m)^\| (?:Finding|Id) \|.*\n((?:\|.*\n)+)", path.read_text())
    ]
    listed = {id for rows in tables for row in rows.splitlines() for id in re.findall("`(.+?)`", row.split("|")[1])}
    assert listed == {site.id for site in sites()}
