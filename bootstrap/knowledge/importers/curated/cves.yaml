# A summary of each CVE that a Linux cluster of 1.19 or later can have, and corrections to upstream's records.
# A correction names its `source`. `fixed: []` means that no release fixes it.
CVE-2020-10749:
  fixed: [1.16.11, 1.17.7, 1.18.4]
  source: https://github.com/kubernetes/kubernetes/blob/master/CHANGELOG/CHANGELOG-1.17.md#v1177
CVE-2020-8554:
  summary: Whoever may edit a Service can claim any external address and intercept traffic to it
  components: [kube-apiserver]
  score: 6.3
  scope: linux
  fixed: []
  url: https://github.com/kubernetes/kubernetes/issues/97076
  source: https://github.com/kubernetes/kubernetes/issues/97076
CVE-2020-8561:
  summary: A webhook's redirect can steer the API server's requests into private networks
  introduced: 0.0.0
  fixed: []
  source: https://github.com/kubernetes/kubernetes/issues/104720
CVE-2020-8562:
  summary: A changing DNS answer gets past the API server's limits on where it proxies
  components: [kube-apiserver]
  fixed: []
  source: https://github.com/kubernetes/kubernetes/issues/101493
CVE-2020-8563: {summary: vSphere credentials reach the controller manager's log}
CVE-2020-8564:
  summary: Pull secrets from a malformed Docker config reach verbose logs
  components: [kubelet]
  source: https://github.com/kubernetes/kubernetes/issues/95622
CVE-2020-8565: {summary: Bearer tokens reach the log at verbosity 9}
CVE-2020-8566: {summary: Ceph RBD admin secrets reach verbose logs}
CVE-2021-25735: {summary: A Node update can slip past a validating webhook}
CVE-2021-25737: {summary: An EndpointSlice can point pod traffic at a node's loopback or link-local range}
CVE-2021-25740:
  summary: Whoever may edit Endpoints can make a load balancer reach another namespace
  components: [kube-apiserver]
  fixed: []
  source: https://github.com/kubernetes/kubernetes/issues/103675
CVE-2021-25741:
  summary: A subPath mount and a swapped symlink give a pod the host's files
  fixed: [1.19.15, 1.20.11, 1.21.5, 1.22.2]
  source: https://github.com/kubernetes/kubernetes/blob/master/CHANGELOG/CHANGELOG-1.22.md#v1222
CVE-2022-3162: {summary: The right to list one custom resource also reads others of its API group}
CVE-2022-3172:
  summary: An aggregated API server can send clients, with their credentials, to any URL
  fixed: [1.22.14, 1.23.11, 1.24.5, 1.25.1]
  source: https://github.com/kubernetes/kubernetes/blob/master/CHANGELOG/CHANGELOG-1.25.md#v1251
CVE-2022-3294:
  summary: An edited Node address turns the API server's proxy on its own network
  introduced: 0.0.0
  source: https://github.com/kubernetes/kubernetes/blob/master/CHANGELOG/CHANGELOG-1.25.md#v1254
CVE-2023-2431: {summary: A pod that names an empty localhost seccomp profile runs unconfined}
CVE-2023-2727: {summary: Ephemeral containers escape the ImagePolicyWebhook plugin}
CVE-2023-2728: {summary: Ephemeral containers escape a service account's list of mountable secrets}
CVE-2024-3177: {summary: envFrom escapes a service account's list of mountable secrets}
CVE-2024-7598: {summary: "While a namespace is deleted, its pods can outlive its network policies"}
CVE-2024-10220: {summary: A gitRepo volume can run commands on the host}
CVE-2025-0426:
  summary: Checkpoint requests to the kubelet's read-only port can fill a node's disk
  # The endpoint came with 1.25, behind a gate that is on by default from 1.30.
  introduced: 1.25.0
  source: https://github.com/kubernetes/kubernetes/issues/130016
CVE-2025-1767:
  summary: A gitRepo volume can read the repositories of other pods on its node
  components: [kubelet]
  source: https://github.com/kubernetes/kubernetes/issues/130786
CVE-2025-4563:
  summary: A node's mirror pod can use dynamic resources that it was not granted
  fixed: [1.32.6, 1.33.2]
  source: https://github.com/kubernetes/kubernetes/blob/master/CHANGELOG/CHANGELOG-1.33.md#v1332
# The records of these two begin at the oldest branch then supported. The faulty code is older than 1.19.
CVE-2025-5187:
  summary: A node can have its own Node object deleted, and come back without its taints and labels
  introduced: 0.0.0
  fixed: [1.31.12, 1.32.8, 1.33.4]
  source: https://github.com/kubernetes/kubernetes/issues/133471
CVE-2025-13281:
  summary: A Portworx StorageClass lets a user read from the control plane's host network
  introduced: 0.0.0
  fixed: [1.32.10, 1.33.6, 1.34.2]
  source: https://github.com/kubernetes/kubernetes/issues/135525
