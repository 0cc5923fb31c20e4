"""Sets the keys with which this API server stores Secrets, or has it store every Secret anew."""

from __future__ import annotations

import base64
from concurrent.futures import ThreadPoolExecutor
from typing import Iterator

from ..module_utils import kw_evidence, kw_keys, kw_kube, kw_pods, kw_state
from ..module_utils.kw_host import Failure, log, relabel, require, until, write
from ..module_utils.kw_inputs import Encryption
from ..module_utils.kw_keys import CONFIG, IDENTITY
from ..module_utils.kw_module import serve
from ..module_utils.kw_operations import Operation

PAGE = 100


def encryption(task: Encryption) -> None:
    if task.rewrite:
        until(lambda: _rewrite(task.providers[0]), 60, 3)
    elif task.providers:
        _set_keys(task)
    else:
        require(not _in_force(), f"the API server still reads {CONFIG}")
        CONFIG.unlink(missing_ok=True)


def _in_force() -> bool:
    running = "kube-apiserver" in kw_pods.present()
    return running and kw_kube.flag("kube-apiserver", "encryption-provider-config") == str(CONFIG)


def _set_keys(task: Encryption) -> None:
    try:
        own = kw_keys.load()
    except ValueError as error:
        raise Failure(str(error)) from None
    for name in own.keys() & task.keys.keys() if _in_force() else ():
        require(own[name] == task.keys[name], f"the key {name} in {CONFIG} differs from another control plane's")
    made = {task.make: kw_keys.new_secret()} if task.make else {}
    known = {IDENTITY: "", **made, **own, **task.keys}
    lacking = [name for name in task.providers if name not in known]
    require(not lacking, f"{CONFIG} lacks {', '.join(lacking)}")
    with kw_state.editing() as state:
        kw_state.begin(state, *[Operation.ENCRYPTION] * bool(task.restart))
    write(CONFIG, kw_keys.document({name: known[name] for name in task.providers}), 0o600)
    relabel([str(CONFIG)])
    log.append(f"{CONFIG} has {', '.join(task.providers)}")
    if task.restart:
        # Nothing is put back on a failure: the server may have written with the new key already.
        require(_in_force(), f"the API server's manifest does not name {CONFIG}")
        kw_pods.restart(["kube-apiserver"], task.restart.runtime, task.restart.version)
        with kw_state.editing() as state:
            kw_state.drop(state, Operation.ENCRYPTION)


def _rewrite(provider: str) -> None:
    """The API server stores an unchanged object anew if it read it with another provider than its first."""
    server, tls = kw_kube.own_server(), kw_kube.as_admin()

    def touch(secret: str) -> None:
        namespace, name = secret.split("/")
        url = f"{server}/api/v1/namespaces/{namespace}/secrets/{name}"
        status, _ = kw_kube.exchange(url, {}, tls=tls, method="PATCH", timeout=60)
        # A refusal may quote the Secret.
        hint = f"see why with: kubectl -n {namespace} patch secret {name} --type=merge -p '{{}}'"
        require(status in (200, 404), f"the API server answers {status} to a write of the Secret {secret}; {hint}")

    stale = list(_stored_otherwise(provider))
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(touch, stale))
    left = list(_stored_otherwise(provider))
    require(not left, f"etcd does not have the Secret {', '.join(left[:5])} under {provider}")
    log.append(f"stored {len(stale)} Secrets anew; etcd has all of them under {provider}")


def _stored_otherwise(provider: str) -> Iterator[str]:
    """Each as NAMESPACE/NAME."""
    prefix = f"/{(kw_kube.flag('kube-apiserver', 'etcd-prefix') or 'registry').strip('/')}/secrets/".encode()
    start, end, more = prefix, base64.b64encode(prefix[:-1] + b"0").decode(), True
    while more:
        asked = {"key": base64.b64encode(start).decode(), "range_end": end, "limit": PAGE}
        page = kw_kube.etcd("/v3/kv/range", asked, timeout=60)
        for entry in page.get("kvs", ()):
            key = base64.b64decode(entry["key"])
            start = key + b"\0"
            if not kw_keys.is_stored_with(base64.b64decode(entry["value"]), provider):
                yield key[len(prefix) :].decode()
        more = page.get("more", False)


if __name__ == "__main__":
    serve(Encryption, encryption, kw_evidence.gather)
