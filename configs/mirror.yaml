# yaml-language-server: $schema=./cluster.schema.json
# Files and images come from the site's own mirrors, which use a private CA.
apiVersion: kubewright/v1
kind: Cluster
name: office
controlPlanes: [cp-1]
workers: [w-1, w-2]
mirrors:
  kubernetes: https://files.example.com/kubernetes
  github: https://files.example.com/github
  githubRaw: https://files.example.com/github-raw
  packages: https://files.example.com/packages
  registries:
    registry.k8s.io: https://registry.example.com
    docker.io: https://registry.example.com
  caFile: ./site-ca.pem
  authFile: ~/.docker/config.json
---
apiVersion: kubeadm.k8s.io/v1beta4
kind: ClusterConfiguration
kubernetesVersion: v1.36.3
