# yaml-language-server: $schema=./cluster.schema.json
# An air-gapped site: 3 control planes and 12 workers, a virtual IP, and the CIS benchmark's settings.
apiVersion: kubewright/v1
kind: Cluster
name: plant-7
ssh: {user: ops, proxyJump: bastion.example.com}
controlPlanes: [cp-1, cp-2, cp-3]
workers: [w-1, w-2, w-3, w-4, w-5, w-6, w-7, w-8,
  {address: gpu-1, pool: gpu}, {address: gpu-2, pool: gpu},
  {address: store-1, pool: storage}, {address: store-2, pool: storage}]
bundle: ./plant-7.tar
virtualIP: 192.0.2.5
hardening: cis
sysctls: {net.ipv4.tcp_keepalive_time: 600}
packages: [nfs-common]
files:
  - {path: /etc/site/token, content: {fromEnv: SITE_TOKEN}, hosts: [workers]}
  - path: /etc/site/scheduler.yaml  # A flag below names it, so it is mounted for the scheduler.
    hosts: [controlPlanes]
    content: |
      apiVersion: kubescheduler.config.k8s.io/v1
      kind: KubeSchedulerConfiguration
      clientConnection: {kubeconfig: /etc/kubernetes/scheduler.conf}
      percentageOfNodesToScore: 100
pools:
  gpu:  # These hosts have NVIDIA's driver and repository.
    labels: {example.com/gpu: nvidia}
    taints: [{key: nvidia.com/gpu, effect: NoSchedule}]
    packages: [nvidia-container-toolkit]
    containerd:  # The table's name is that of containerd 2.
      plugins:
        io.containerd.cri.v1.runtime:
          containerd:
            runtimes:
              nvidia:
                runtime_type: io.containerd.runc.v2
                options: {BinaryName: /usr/bin/nvidia-container-runtime, SystemdCgroup: true}
  storage:
    labels: {example.com/storage: "true"}
    taints: [{key: storage, effect: NoSchedule}]
    kubelet: {maxPods: 60}
    packages: [open-iscsi]
    kernelModules: [iscsi_tcp]
upgrade: {maxUnavailable: 2}
backup: {schedule: daily, keep: 14}
---
apiVersion: kubeadm.k8s.io/v1beta4
kind: ClusterConfiguration
kubernetesVersion: v1.34.3
scheduler:
  extraArgs: [{name: config, value: /etc/site/scheduler.yaml}]
---
apiVersion: node.k8s.io/v1
kind: RuntimeClass
metadata: {name: nvidia}
handler: nvidia
scheduling:
  nodeSelector: {example.com/gpu: nvidia}
  tolerations: [{key: nvidia.com/gpu, operator: Exists, effect: NoSchedule}]
