import pytest

from bootstrap.config.edit import without_host

HEAD = "# é 😀 w-2\napiVersion: kubewright/v1\nkind: Cluster\nname: lab\ncontrolPlanes: [cp-1]\n"
DECOY = "apiVersion: example/v1\nkind: Pool\nworkers: [w-2]\n---\n"


@pytest.mark.parametrize(
    ("encoding", "mark", "newline"), [("utf-8", "", "\n"), ("utf-8", "\ufeff", "\r\n"), ("utf-16-le", "\ufeff", "\r\n")]
)
@pytest.mark.parametrize(
    "text",
    [
        "workers: [«w-2, »w-20]  # w-2\n",
        "workers: [w-1, «'w-2', »w-3]\n",
        "workers: [w-1«, w-2»]",
        "workers: [«w-2»]\n",
        "workers: [«{address: w-2, labels: {a: b}}, »w-3]\n",
        "workers: [\n  w-1,\n  «w-2»\n]\n",
        "workers:«\n  - w-2  # R&D»\n  # about w-3\n  - w-3\n",
        "workers:\n- w-1«\n- w-2»",
        "workers:\n  - w-1«\n  - name: b\n    # why\n\n    address: w-2\n    ssh:\n      port: 2»\n\n# end\nssh: {}\n",
        "workers:\n- w-1«\n-\n  address: w-2\n  taints:\n  - {key: a, effect: NoSchedule}»\n- w-3\n",
        "workers:\n  - {address: w-1, ssh: &s {port: 2}}«\n  - address: w-2\n    ssh: *s»\n  - w-3\n",
        "workers:\n  - &base {address: w-1}«\n  - <<: *base\n    address: w-2»\n",
        "workers: [w-1«, &unused w-2»]\n",
    ],
)
def test_only_the_hosts_own_entry_is_cut(text, encoding, mark, newline):
    start, cut, end = f"{mark}{DECOY}{HEAD}{text}".replace("\n", newline).replace("»", "«").split("«")
    assert without_host((start + cut + end).encode(encoding), "w-2") == (start + end).encode(encoding)


def test_the_last_entry_of_a_block_leaves_an_empty_list():
    before = f"{HEAD}workers:\n- w-2\nnetwork: none\n"
    assert without_host(before.encode(), "w-2").decode() == before.replace("- w-2", "  []")


@pytest.mark.parametrize(
    "text",
    [
        "workers:\n  - {address: w-2, ssh: &s {port: 2}}\n  - {address: w-3, ssh: *s}\n",
        "extraImages: [&it w-2]\nworkers: [w-1, *it]\n",
        "workers: [w-1]\n",
    ],
)
def test_an_entry_that_others_depend_on_or_that_is_absent_is_refused(text):
    with pytest.raises(ValueError, match="entry"):
        without_host((HEAD + text).encode(), "w-2")
