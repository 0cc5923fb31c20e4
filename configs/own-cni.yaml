# yaml-language-server: $schema=./cluster.schema.json
# A CNI of your own. Append its manifests to this file:
#
#     { echo ---; cat my-cni.yaml; } >> own-cni.yaml
#
# They are scanned, their images go into bundles, and they are applied once the cluster is up.
apiVersion: kubewright/v1
kind: Cluster
name: cloud
controlPlanes: [cp-1]
workers: [w-1, w-2]
network: none
---
apiVersion: kubeadm.k8s.io/v1beta4
kind: ClusterConfiguration
kubernetesVersion: v1.36.3
networking:
  # The same range as in the CNI's own settings.
  podSubnet: 10.244.0.0/16
