# yaml-language-server: $schema=./cluster.schema.json
# Three control planes behind a bastion. With no controlPlaneEndpoint, each worker balances over them by itself.
apiVersion: kubewright/v1
kind: Cluster
name: shop
ssh: {user: ops, proxyJump: bastion.example.com}
controlPlanes: [cp-1, cp-2, cp-3]
workers:
  - w-1
  - w-2
  - address: gpu-1
    nodeIP: 192.0.2.31
    labels: {example.com/accelerator: gpu}
    taints: [{key: example.com/gpu, effect: NoSchedule}]
upgrade: {maxUnavailable: 2}
---
apiVersion: kubeadm.k8s.io/v1beta4
kind: ClusterConfiguration
kubernetesVersion: v1.36.3
apiServer:
  certSANs: [api.shop.example.com]
  extraArgs:
    - {name: profiling, value: "false"}
---
apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
maxPods: 200
systemReserved: {cpu: 500m, memory: 1Gi}
---
apiVersion: kubeproxy.config.k8s.io/v1alpha1
kind: KubeProxyConfiguration
mode: nftables
