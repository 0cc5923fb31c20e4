import pytest

from bootstrap.core.findings import Blocked
from bootstrap.run.setup import save_file


def test_saving_never_loses_what_someone_else_wrote_meanwhile(tmp_path):
    save_file(path := tmp_path / "cluster.yaml", b"mine", None)
    path.write_bytes(b"theirs")
    with pytest.raises(Blocked) as caught:
        save_file(path, b"mine, edited", b"mine")
    assert (caught.value.findings[0].id, path.read_bytes()) == ("config-changed", b"theirs")
