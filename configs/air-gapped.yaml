# yaml-language-server: $schema=./cluster.schema.json
# No network. Make the bundle with `kubewright bundle create` on a connected machine, and carry it in with this file.
apiVersion: kubewright/v1
kind: Cluster
name: plant-7
ssh: {user: ops}
controlPlanes: [cp-1]
workers: [w-1, w-2]
bundle: ./k8s-1.36.3.tar
extraImages:
  - registry.example.com/line/controller:4.2.0
---
apiVersion: kubeadm.k8s.io/v1beta4
kind: ClusterConfiguration
kubernetesVersion: v1.36.3
networking:
  podSubnet: 10.244.0.0/16
---
apiVersion: v1
kind: Namespace
metadata:
  name: line
