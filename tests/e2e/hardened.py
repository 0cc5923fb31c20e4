"""Looks at a hardened cluster from outside the product."""

import base64
import json

STORED = """
import base64, json, ssl, urllib.request
tls = ssl.create_default_context(cafile="/etc/kubernetes/pki/etcd/ca.crt")
tls.verify_flags &= ~ssl.VERIFY_X509_STRICT
tls.load_cert_chain(*(f"/etc/kubernetes/pki/apiserver-etcd-client.{end}" for end in ("crt", "key")))
keys = {"key": b"/registry/secrets/", "range_end": b"/registry/secrets0"}
asked = json.dumps({name: base64.b64encode(key).decode() for name, key in keys.items()}).encode()
print(urllib.request.urlopen("https://127.0.0.1:2379/v3/kv/range", asked, context=tls).read().decode())
"""
WORD = "open-sesame"


def plant_secrets(lab, count):
    secret = {"apiVersion": "v1", "kind": "Secret", "stringData": {"word": WORD}}
    items = [secret | {"metadata": {"name": f"s-{n}"}, "immutable": n % 2 == 0} for n in range(count)]
    lab.kubectl("create", "--filename=-", input=json.dumps({"apiVersion": "v1", "kind": "List", "items": items}))


def words_on(lab, node):
    """Each Secret's, as this control plane's own API server gives them."""
    listed = lab.get("secrets", f"--server=https://{lab.address(node)}:6443", on=node)["items"]
    return [base64.b64decode(item["data"]["word"]).decode() for item in listed]


def stored_with(lab, on="cp-1"):
    """The names of the keys under which etcd has the Secrets."""
    values = [base64.b64decode(kv["value"]) for kv in json.loads(lab.ssh(on, "python3", input=STORED).stdout)["kvs"]]
    return {value.split(b":")[4].decode() if value.startswith(b"k8s:enc:") else "plain" for value in values}
