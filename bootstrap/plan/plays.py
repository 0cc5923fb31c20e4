"""What each playbook takes for one host. `DeleteNodePlay` is `delete_node.yml`.

A field is the input of the module of the same name: `drain` goes to `kw_drain`. None skips that task.
"""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from bootstrap.artifacts.needs import Artifact, Image
from bootstrap.model.backup import LocalFile
from bootstrap.plan.late import ANY_CONTROL_PLANE, Delegate, ImageArchive, Late
from playbooks.module_utils.kw_contract import Data, encode
from playbooks.module_utils.kw_inputs import (
    Approver,
    Backup,
    BackupSchedule,
    Cleanup,
    Configure,
    ControlPlane,
    ControlPlaneVersion,
    DeleteNode,
    Drain,
    Encryption,
    Endpoint,
    Haproxy,
    Helm,
    HostSettings,
    Images,
    JoinToken,
    Kubeadm,
    KubeadmCommand,
    KubeadmPhases,
    Kubectl,
    Kubelet,
    KubeProxy,
    Maintained,
    ProofPods,
    ProofTraffic,
    Reboot,
    Registry,
    RegistryFolder,
    RehearsalFolder,
    Rehearse,
    ReplaceRuntime,
    Reset,
    RestoreEtcd,
    RestoreFiles,
    RestoreNode,
    ShellCommand,
    StopNode,
    UpdateState,
    Upload,
    UploadedFile,
    ValidateConfig,
    VirtualIp,
    WaitKubelet,
    WaitNode,
)

Source = Artifact | ImageArchive | LocalFile


def upload(files: Mapping[str, Source], *, temporary: bool = False) -> Upload[Source]:
    """`files` is by the path on the host."""
    return Upload([UploadedFile(source, path) for path, source in files.items()], temporary)


@dataclass(frozen=True)
class Play(Data):
    @classmethod
    def playbook(cls) -> str:
        return "_".join(re.findall("[A-Z][a-z]+", cls.__name__)[:-1]).lower()

    def variables(self) -> dict[str, Any]:
        return {name: value for name, value in encode(self).items() if value is not None}


@dataclass(frozen=True)
class RegistryPlay(Play):
    registry_folder: RegistryFolder
    upload: Upload[Source]
    registry: Late[Registry[Source]]


@dataclass(frozen=True)
class StagePlay(Play):
    upload: Upload[Source]
    validate_config: ValidateConfig | None = None


@dataclass(frozen=True)
class ImagesPlay(Play):
    images: Images[Image | str]
    """The bundle must have those given as an `Image`."""
    upload: Upload[Source] | None = None
    validate_config: ValidateConfig | None = None


@dataclass(frozen=True)
class ConfigurePlay(Play):
    configure: Configure | Late[Configure]


@dataclass(frozen=True)
class HostSettingsPlay(Play):
    host_settings: HostSettings


@dataclass(frozen=True)
class KubeadmPlay(Play):
    kubeadm: Kubeadm
    wait_control_plane: ControlPlaneVersion | None = None


@dataclass(frozen=True)
class JoinPlay(Play):
    join_token: Late[JoinToken]
    kubeadm: Late[Kubeadm]
    wait_control_plane: ControlPlaneVersion | None = None
    delegate: Delegate = ANY_CONTROL_PLANE


@dataclass(frozen=True)
class EndpointPlay(Play):
    endpoint: Endpoint
    configure: Configure | None = None


@dataclass(frozen=True)
class HaproxyPlay(Play):
    haproxy: Haproxy


@dataclass(frozen=True)
class VirtualIpPlay(Play):
    virtual_ip: VirtualIp


@dataclass(frozen=True)
class EncryptionPlay(Play):
    encryption: Encryption | Late[Encryption]


@dataclass(frozen=True)
class ApproverPlay(Play):
    approver: Approver


@dataclass(frozen=True)
class RollPlay(Play):
    kubeadm: Kubeadm | None = None
    drain: Drain | None = None
    configure: Configure | None = None
    replace_runtime: ReplaceRuntime | None = None
    kubelet: Kubelet | None = None
    command: ShellCommand | None = None
    reboot: Reboot | None = None
    wait_kubelet: WaitKubelet | None = None
    wait_control_plane: ControlPlaneVersion | None = None
    wait_node: WaitNode | None = None
    update_state: UpdateState | None = None
    maintained: Maintained | None = None
    delegate: Delegate = ANY_CONTROL_PLANE


@dataclass(frozen=True)
class ReconfigurePlay(Play):
    control_plane: ControlPlane | None = None
    kube_proxy: KubeProxy | None = None
    kubeadm_phases: KubeadmPhases | None = None
    update_state: UpdateState | None = None


@dataclass(frozen=True)
class ObjectsPlay(Play):
    kubectl: Kubectl
    delegate: Delegate = ANY_CONTROL_PLANE


@dataclass(frozen=True)
class ChartPlay(Play):
    upload: Upload[Source]
    helm: Helm


@dataclass(frozen=True)
class ProofPlay(Play):
    proof_pods: ProofPods
    proof_traffic: ProofTraffic | None
    kubectl: Kubectl
    cleanup: Cleanup
    delegate: Delegate = ANY_CONTROL_PLANE


@dataclass(frozen=True)
class BackupPlay(Play):
    backup: Backup


@dataclass(frozen=True)
class BackupSchedulePlay(Play):
    backup_schedule: BackupSchedule


@dataclass(frozen=True)
class RestoreFilesPlay(Play):
    upload: Upload[Source]
    restore_etcd: RestoreEtcd | None
    restore_files: RestoreFiles
    cleanup: Cleanup


@dataclass(frozen=True)
class CleanupPlay(Play):
    cleanup: Cleanup


@dataclass(frozen=True)
class RestorePlay(Play):
    upload: Upload[Source]
    restore_etcd: RestoreEtcd | None
    stop_node: StopNode
    restore_node: RestoreNode
    cleanup: Cleanup
    wait_control_plane: ControlPlaneVersion | None


@dataclass(frozen=True)
class KubeletCertPlay(Play):
    sign_kubelet_cert: KubeadmCommand
    delegate: Delegate


@dataclass(frozen=True)
class RestartPlay(Play):
    restart_control_plane: ControlPlaneVersion


@dataclass(frozen=True)
class DeleteNodePlay(Play):
    delete_node: DeleteNode
    drain: Drain | None = None
    delegate: Delegate = ANY_CONTROL_PLANE


@dataclass(frozen=True)
class ResetPlay(Play):
    reset: Reset


@dataclass(frozen=True)
class RehearsePlay(Play):
    rehearsal_folder: RehearsalFolder
    upload: Upload[Source]
    rehearse: Rehearse
