"""What many hosts need goes once to each control plane, and the hosts fetch it from a registry there."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from bootstrap.artifacts.needs import MANY_HOSTS, Artifact, registry
from bootstrap.core.text import counted, with_port
from bootstrap.model.change import Change
from bootstrap.model.host.disk_space import MB, PACKED_IMAGE, has_room_for
from bootstrap.model.roster import Host, Standing
from bootstrap.plan.late import ImageArchive, Late, StepContext
from bootstrap.plan.plays import RegistryPlay, Source
from bootstrap.plan.steps import Step, Variables, step
from playbooks.module_utils.kw_blobs import FOLDER, PORT
from playbooks.module_utils.kw_inputs import Registry, RegistryFolder, Upload, UploadedFile

PROGRAM = f"{FOLDER}/registry"


def with_registry(change: Change, steps: Sequence[Step]) -> list[Step]:
    sent = Counter(source for step in steps for given in step.variables.values() for source in _sources(given))
    served = [source for source, count in sent.items() if count >= MANY_HOSTS]
    size = sum(PACKED_IMAGE * len(file.images) if isinstance(file, ImageArchive) else 80 * MB for file in served)
    servers = {
        host: with_port(host.ip, PORT)
        for host in (change.roster.hosts if served else ())
        if host.control_plane and host.standing is not Standing.FOREIGN and host.ip
        if host.facts.arch in change.supplies.registry and has_room_for(change, host, size)
    }
    if not servers:
        return list(steps)
    blobs: list[UploadedFile[Source]] = [UploadedFile(file, f"{FOLDER}/{number}") for number, file in enumerate(served)]
    registries = Late(lambda context: context.registries(servers))

    def play(host: Host) -> RegistryPlay:
        def start(context: StepContext) -> Registry[Source]:
            return Registry(PROGRAM, servers[host], *context.key_pair(host), blobs)

        files = [UploadedFile[Source](registry(host.facts.arch), PROGRAM, packed=True), *blobs]
        return RegistryPlay(RegistryFolder(str(FOLDER)), Upload(files, temporary=True), Late(start))

    def fetching(given: Variables) -> Variables:
        if any(sent[source] >= MANY_HOSTS for source in _sources(given)):
            return {**given, "upload": {**given["upload"], "registries": registries}}
        return given

    def details(host: Host) -> list[str]:
        return [f"serve {counted(len(blobs), 'file')} at {servers[host]}, until the run ends"]

    title = "Start a registry from which the hosts fetch programs and images"
    later = (replace(s, variables={host: fetching(given) for host, given in s.variables.items()}) for s in steps)
    return [*step("registry", title, list(servers), play, details), *later]


def _sources(given: Variables) -> list[Artifact | ImageArchive]:
    """A file of the controller's own, such as a backup, is never served."""
    files = given["upload"]["files"] if "upload" in given else ()
    return [file["source"] for file in files if isinstance(file["source"], Artifact | ImageArchive)]
