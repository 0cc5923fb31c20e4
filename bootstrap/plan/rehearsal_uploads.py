"""The programs and images that a rehearsal sends to one host."""

from dataclasses import dataclass, field

from bootstrap.artifacts.needs import Image, tool
from bootstrap.config.spec import Spec
from bootstrap.core.versions import Version
from bootstrap.model.roster import Host
from bootstrap.plan.late import ImageArchive
from bootstrap.plan.plays import Source

FOLDER = "/var/lib/kubewright-rehearsal"


@dataclass
class Uploads:
    """Each method gives the path on the host."""

    host: Host
    files: dict[str, Source] = field(default_factory=dict)

    def add(self, name: str, source: Source) -> str:
        self.files[path := f"{FOLDER}/work/{name}"] = source
        return path

    def images(self, name: str, *images: str) -> str:
        return self.add(name, ImageArchive(frozenset(Image(image, self.host.facts.arch) for image in images)))

    def program(self, spec: Spec, name: str, version: Version) -> str:
        """The host's own, where that is the right one."""
        facts = self.host.facts
        if name == "kubelet" and facts.kubelet and facts.kubelet.installed == version:
            return facts.kubelet.path
        if name in facts.tools and (name == "kubectl" or (name == "kubeadm" and facts.kubeadm == version)):
            return facts.tools[name]
        return self.add(f"{name}-{version}", tool(spec, name, facts.arch, version))
