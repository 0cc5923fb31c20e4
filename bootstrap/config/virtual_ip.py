"""What `virtualIP` adds to kubeadm's configuration."""

from dataclasses import replace

from bootstrap.config.kinds import header
from bootstrap.config.pools import overlaid
from bootstrap.config.settings import CLUSTER
from bootstrap.config.spec import Spec


def with_virtual_ip(spec: Spec) -> Spec:
    """kubeadm itself puts the endpoint's address into the API server's certificate."""
    address = spec.declared_cluster and spec.declared_cluster.virtual_ip
    names = spec.get(CLUSTER, "apiServer", "certSANs", default=[])
    if not address or address in (*names, spec.endpoint.partition(":")[0]):
        return spec
    document = overlaid(spec.documents.get(CLUSTER, header(CLUSTER)), {"apiServer": {"certSANs": [*names, address]}})
    return replace(spec, documents={**spec.documents, CLUSTER: document})
