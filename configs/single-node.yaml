# yaml-language-server: $schema=./cluster.schema.json
# One host that is the control plane and also runs pods. Files and images come from upstream.
apiVersion: kubewright/v1
kind: Cluster
name: solo
controlPlanes: [192.0.2.10]
---
apiVersion: kubeadm.k8s.io/v1beta4
kind: ClusterConfiguration
kubernetesVersion: v1.36.3
