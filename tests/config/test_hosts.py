import pytest

from bootstrap.config.hosts import expand_hosts


@pytest.mark.parametrize(
    ("text", "hosts"),
    [
        ("node[1-2], cp-1\nw[09-10]", "node1 node2 cp-1 w09 w10"),
        ("10.0.0.[9-10],fd00::1", "10.0.0.9 10.0.0.10 fd00::1"),
        ("r[1:2]n[1, 5-6].test", "r1n1.test r1n5.test r1n6.test r2n1.test r2n5.test r2n6.test"),
        (" , ", ""),
    ],
)
def test_ranges_and_lists_expand_in_order(text, hosts):
    assert expand_hosts(text) == hosts.split()


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("w[3-1]", "backwards"),
        ("w[a-c]", "no range of numbers"),
        ("w[1-3", "no partner"),
        ("w[1-999999999]", "more than 5000"),
        ("a[1-999]b[1-999]c[1-999]", "more than 5000"),
    ],
)
def test_a_senseless_range_names_its_cause(text, cause):
    with pytest.raises(ValueError, match=cause):
        expand_hosts(text)
