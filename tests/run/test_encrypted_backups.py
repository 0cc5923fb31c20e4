import errno
import io
import subprocess
import tarfile
from contextlib import ExitStack
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest

from bootstrap.config.load import load_spec
from bootstrap.config.recipients import recipients_of
from bootstrap.core import age
from bootstrap.core.findings import Blocked
from bootstrap.run import open_backup
from bootstrap.run.backup_folder import after_backup, newest_backup
from tests.config.samples import cluster, read
from tests.facts.running import running
from tests.run.backup_samples import Sending, save_backup

pytestmark = pytest.mark.usefixtures("state")
NOW = datetime(2026, 12, 1, tzinfo=UTC)
PART = b"a host's files" * 100


@pytest.fixture(scope="module")
def keys(tmp_path_factory):
    """Each private key's file, and its public key."""
    folder, made = tmp_path_factory.mktemp("keys"), {}
    for kind, words in {"ed25519": (), "rsa": ("-b2048",), "ecdsa": (), "locked": ("-ted25519", "-Nsesame")}.items():
        subprocess.run(["ssh-keygen", "-q", f"-t{kind}", "-N", "", *words, "-f", folder / kind], check=True)
        made[kind] = folder / kind, (folder / f"{kind}.pub").read_text().strip()
    subprocess.run(["age-keygen", "-o", folder / "age"], check=True, capture_output=True)
    return made | {"age": (folder / "age", (folder / "age").read_text().split("public key: ")[1].split()[0])}


def save(keys, *kinds, days=0, **described):
    return save_backup(running(), NOW - timedelta(days=days), None, [keys[kind][1] for kind in kinds], **described)


def opened(path, *identities):
    """The part of cp-1 and where it lay, or the refusal."""
    try:
        with ExitStack() as exits:
            part = open_backup.unpack_backup(path, identities, exits).archives["cp-1"].path
            return part.read_bytes(), part
    except Blocked as blocked:
        return blocked.findings[0]


@pytest.mark.parametrize("kind", ["age", "ed25519", "rsa"])
def test_each_recipient_opens_it_here_in_memory_and_with_age_itself(keys, kind):
    _, path = save(keys, "age", "ed25519", "rsa")
    content, place = opened(path, keys[kind][0])
    assert (content, place.parents[1], place.parent.exists()) == (PART, Path("/dev/shm"), False)
    plain = subprocess.run(["age", "-d", "-i", keys[kind][0], path], capture_output=True, check=True).stdout
    with tarfile.open(fileobj=io.BytesIO(plain)) as tar:
        assert tar.extractfile("nodes/w-2.tar").read() == PART


def test_no_plain_copy_is_on_the_disk_at_any_moment(keys, state, monkeypatch):
    def holds_a_part():
        return any(PART[:28] in path.read_bytes() for path in state.rglob("*") if path.is_file())

    seen = []
    monkeypatch.setattr(Sending, "close", lambda _: seen.append(holds_a_part()))
    _, path = save(keys, "age")
    assert ([*seen, holds_a_part()], path.suffixes[-2:]) == ([False] * 4, [".tar", ".age"])
    save(keys)
    assert holds_a_part()


def test_one_that_was_armored_with_age_opens(keys, tmp_path):
    subprocess.run(["age", "-a", "-r", keys["age"][1], "-o", tmp_path / "armored", save(keys)[1]], check=True)
    assert opened(tmp_path / "armored", keys["age"][0])[0] == PART


def test_a_key_file_as_windows_saves_it_opens_it(keys, tmp_path):
    _, path = save(keys, "age", "ed25519")
    for kind in ("age", "ed25519"):
        (tmp_path / "key").write_text(keys[kind][0].read_text(), "utf-8-sig", newline="\r\n")
        assert opened(path, tmp_path / "key")[0] == PART


def test_a_key_that_is_missing_wrong_public_or_locked_is_named(keys, tmp_path):
    _, path = save(keys, "ed25519", "locked")
    given = [(), (keys["age"][0],), (tmp_path / "no",), (keys["rsa"][0].with_suffix(".pub"),), (keys["locked"][0],)]
    refusals = [opened(path, *identities) for identities in given]
    assert {refusal.id for refusal in refusals} == {"backup-key"}
    words = ["is encrypted", "none of the keys", "No such file", "not a private", "no passphrase"]
    assert all(word in refusal.message for word, refusal in zip(words, refusals, strict=True))


def test_a_file_that_is_cut_off_or_changed_is_refused(keys):
    _, path = save(keys, "age")
    whole = path.read_bytes()
    for content in (*(whole[:length] for length in range(0, len(whole), 211)), whole[:-1], whole[:-9] + b"123456789"):
        path.write_bytes(content)
        assert opened(path, keys["age"][0]).id == "backup-damaged"


def test_a_full_disk_is_not_taken_for_damage(keys, monkeypatch):
    _, path = save(keys, "age")
    with Path("/dev/full").open("wb", buffering=0) as full:
        with pytest.raises(OSError, match="No space") as writing:
            age.encrypt(iter([PART]), full, [keys["age"][1]])
        decrypt = age.decrypt
        monkeypatch.setattr(age, "decrypt", lambda source, _, given: decrypt(source, full, given))
        assert (writing.value.errno, opened(path, keys["age"][0]).id) == (errno.ENOSPC, "backup-no-room")


def test_they_are_listed_and_pruned_with_no_key_and_the_last_good_one_stays(keys):
    oldest, good = (save(keys, "age", days=days)[1] for days in (3, 2))
    order, half = save(keys, "age", ahead={"cp-1": "1.34.3"})
    assert newest_backup("lab", None).path == half
    whole = good.read_bytes()
    good.write_bytes(whole[:-1])
    assert list(after_backup(replace(order, keep=1), half)) == []
    good.write_bytes(whole)
    (pruned,) = after_backup(replace(order, keep=1), half)
    assert oldest.name in pruned.message and set(half.parent.iterdir()) == {good, half}


def test_recipients_are_keys_or_files_of_them_as_users_save_them(keys, tmp_path):
    text = f"# operators\n\n{keys['ed25519'][1]}\n  {keys['age'][1]}  \n"
    (tmp_path / "ops.pub").write_text(text, "utf-8-sig", newline="\r\n")
    (tmp_path / "c.yaml").write_text(cluster(f"backup: {{recipients: [ops.pub, '{keys['rsa'][1]}']}}"))
    bare = [" ".join(keys[kind][1].split()[:2]) for kind in ("ed25519", "age", "rsa")]
    assert list(recipients_of(load_spec(tmp_path / "c.yaml"))) == bare


@pytest.mark.parametrize("entry", ["age1typo", "absent.pub", "ECDSA", "PRIVATE"])
def test_a_recipient_that_age_does_not_take_has_its_line_and_no_key_is_shown(keys, tmp_path, entry):
    entry = {"ECDSA": keys["ecdsa"][1], "PRIVATE": keys["age"][0]}.get(entry, entry)
    (tmp_path / "c.yaml").write_text(text := cluster(f"backup:\n  recipients:\n    - {entry}"))
    with pytest.raises(Blocked) as blocked:
        recipients_of(load_spec(tmp_path / "c.yaml"))
    (finding,) = blocked.value.findings
    assert (finding.id, str(entry) in text.splitlines()[finding.line - 1]) == ("backup-recipient-invalid", True)
    assert "AGE-SECRET" not in finding.message


@pytest.mark.parametrize(
    "setting",
    [
        "recipients: [AGE-SECRET-KEY-1QQPLANTED]",
        "schedule: '0 3 * * *'",
        'schedule: "daily\\nExecStart=x"',
        "folder: backups",
        "folder: /var/lib/kubewright/backups",
    ],
)
def test_a_faulty_setting_blocks_with_its_line(setting):
    _, (finding,) = read(cluster(f"backup: {{{setting}}}"))
    assert finding.severity == "blocker" and finding.line and "PLANTED" not in finding.message
