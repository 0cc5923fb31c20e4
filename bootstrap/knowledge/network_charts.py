"""The charts of the pod networks that a new config file can name, and the version of each for a release."""

from dataclasses import dataclass

from bootstrap.core.versions import Minor, Version
from bootstrap.knowledge.addon_support import SupportTable, support_tables


@dataclass(frozen=True)
class NetworkChart:
    chart: str
    repository: str
    namespace: str
    versions: tuple[str, ...]
    """As the repository spells them, the preferred one first."""
    project: str | None = None
    """Its name in the support tables. flannel's makers publish none."""

    @property
    def table(self) -> SupportTable | None:
        return next((table for table in support_tables() if table.name == self.project), None)

    def fitting(self, minor: Minor) -> str | None:
        if not (table := self.table):
            return self.versions[0]
        rows = {version: table.row_of(Version.parse(version)) for version in self.versions}
        return next((version for version, row in rows.items() if row and row.supports(minor)), None)

    def version_for(self, minor: Minor) -> str:
        """The newest, where the table has none for this minor."""
        return self.fitting(minor) or max(self.versions, key=Version.parse)


NETWORK_CHARTS = {
    "flannel": NetworkChart("flannel", "https://flannel-io.github.io/flannel", "kube-flannel", ("v0.28.9",)),
    # 3.32 comes last for its chart of CRDs, whose release takes 950 kB of the 1 MiB that Helm's Secret can hold.
    "calico": NetworkChart(
        "tigera-operator",
        "https://docs.tigera.io/calico/charts",
        "tigera-operator",
        ("v3.31.7", "v3.30.7", "v3.32.1"),
        "Calico",
    ),
    "cilium": NetworkChart(
        "cilium", "https://helm.cilium.io", "kube-system", ("1.20.0", "1.19.6", "1.18.12"), "Cilium"
    ),
}
NETWORKS = ("routed", *NETWORK_CHARTS, "none")
CALICO_CRDS, CALICO_CRDS_APART = "crd.projectcalico.org.v1", Version(3, 32, 0)
"""From this version on the operator's chart has no CRDs, and needs this one before it."""
OLDEST_KERNELS = {"calico": (5, 10), "cilium": (5, 10)}
"""For the versions above. Both projects also accept RHEL 8's 4.18."""
