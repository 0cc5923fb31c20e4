# What to do before moving to a release. A key is a pull request of kubernetes/kubernetes, or a link.
# An urgent note of upstream's that is in neither list is shown as a bare link.
do:
  1.20.0:
    94115: Exec probes now obey their timeout, one second unless set. Raise timeoutSeconds on slow ones.
    95856: The API server's insecure port stops serving. Move its clients to the secure port.
    94397: selfLink is no longer filled in. Upgrade controllers and provisioners that read it.
    95723: kubeadm refuses a service range of over 20 host bits, and a pod range at odds with the node mask.
    96527: If priority and fairness is on in 1.19, turn it off while API servers of both minors run.
    88759: Upgrade CSI drivers that rely on the kubelet to create their target path.
    91824: The alpha dual-stack fields of Services change. Rewrite Services that set ipFamily.
    92743: The garbage collector deletes objects whose owner reference crosses namespaces. Repair those first.
  1.21.0:
    99646: kubeadm refuses kube-dns. Move to CoreDNS.
    99471: New clusters default to the systemd cgroup driver. Write cgroupDriver into the kubelet's config.
    92938: kube-proxy in IPVS mode stops setting route_localnet. Set it yourself if you rely on it.
    98538: Install the Cinder CSI driver if you use Cinder volumes.
    97543: The master role label no longer keeps a node out of load balancers. Use the exclusion label.
  1.22.0:
    https://kubernetes.io/docs/reference/using-api/deprecation-guide/#v1-22:
      Beta Ingresses, CRDs, webhook configurations and RBAC end. Upgrade every chart and controller that uses them.
    102133: An unset cgroup driver becomes systemd, even on upgrade. Make the kubelet's and the runtime's agree.
    99647: kubeadm no longer detects Docker's cgroup driver. Write cgroupDriver into the kubelet's config.
    95387: New audit logs get mode 0600. Create the file beforehand if another user reads it.
    101685: Move data off ScaleIO volumes, whose plugin is gone.
    101082: Upgrade the EBS CSI driver to 1.0 before migrating EBS volumes.
  1.23.0:
    105424: Scheduler policy files end. Rewrite yours as a KubeSchedulerConfiguration.
    106146: JSON logs move to standard error. Adjust what collects them.
  1.24.0:
    97252: The kubelet no longer drives Docker. Move every node to containerd, CRI-O or cri-dockerd first.
    107533: Control planes lose the master label and gain a control-plane taint. Update selectors and tolerations.
    108309: Service accounts no longer get a token Secret. Create one where something expects it.
    107009: Topology spread now counts only nodes that a pod's affinity allows. Check tight constraints.
    101028: On vSphere with zones, keep the vCenter credentials in a Secret.
  1.25.0:
    109798: PodSecurityPolicy ends. Move to Pod Security Admission or a webhook first.
    108797: Beta CronJobs, PodDisruptionBudgets, EndpointSlices and v2beta1 autoscalers end.
    109938: Images move to registry.k8s.io. Allow it in proxies and mirrors.
    111618: Move data off Flocker, Quobyte and StorageOS volumes, whose plugins are gone.
  1.26.0:
    110618: The kubelet speaks only CRI v1. Upgrade older runtimes first.
    112120: Flags that write logs to files end. Collect standard error, or use kube-log-runner.
    112015: Move data off GlusterFS volumes, whose plugin is gone.
    67782: The built-in OpenStack provider and Cinder plugin end. Install the external ones.
  1.27.0:
    115838: The built-in AWS provider and EBS plugin end. Install the external ones.
    116329: The kubelet no longer logs in to ECR by itself. Configure a credential provider.
    115331: A pod deleted while pending now ends as Failed. Check Jobs whose failure policy counts such pods.
    115652:
      The scheduler leaves out a plugin's Filter or Score after a Skip status, so its plugin metrics fall. Revisit
      alerts on scheduler_plugin_execution_duration_seconds and scheduler_plugin_evaluation_total.
  1.28.0:
    117793: On cgroup v2, running out of memory kills every process of the container, not one.
    118143: The CephFS and RBD volume plugins are deprecated, and end in 1.31. Plan the move to Ceph's CSI drivers.
  1.29.0:
    121305: admin.conf loses system:masters, which moves to super-admin.conf. Keep that file safe.
    117503: The built-in Azure, GCE and vSphere providers are off. Install the external one.
  1.30.0:
    122745: The kubelet refuses UnlimitedSwap. Choose LimitedSwap or NoSwap.
    123464: kubeadm no longer checks the bridge sysctls. Set them yourself if your pod network needs them.
  1.31.0:
    124544: Move CephFS and RBD volumes to Ceph's CSI drivers, as the built-in plugins are gone.
    124361: Control-plane pods no longer mount all of /etc/pki. Add an extra volume for files that you keep there.
    126108: If RecoverVolumeExpansionFailure is on, clear the old resize statuses of claims afterwards.
  1.32.0:
    128197: The controller manager takes only `external` or nothing as its cloud provider.
  1.33.0:
    129923: gitRepo volumes are off by default. Clone in an init container.
    129450: kubeadm's preflight wants losetup on every host.
    130401: KUBE_PROXY_NFTABLES_SKIP_KERNEL_VERSION_CHECK now needs a non-empty value to take effect.
  1.34.0:
    131837: The kubelet refuses static pods that refer to Secrets, ConfigMaps or other API objects. Use host files.
    131845: Several API server and etcd metrics change their labels to group and resource. Update dashboards.
  1.35.0:
    133779: Remove --pod-infra-container-image from any kubelet settings of your own; kubeadm clears only its file.
    134744: "The kubelet and kubeadm refuse cgroup v1. Boot hosts with cgroup v2, or set failCgroupV1: false."
    134784: Delete alpha StorageVersionMigration objects first.
  1.36.0:
    136400: gitRepo volumes end. Clone in an init container.
    136423: kubeadm no longer mounts the FlexVolume folder. Add an extra volume if you use it.
    137053: API fields refuse addresses with leading zeros and ambiguous ranges. Correct your manifests.
    136399: volume_operation_total_errors and etcd_bookmark_counts get new names. Update dashboards and alerts.
  1.37.0:
    139870: The kubelet exits on any of 18 cAdvisor flags, such as --containerd. Remove them.
    139956: On SELinux hosts, pods with different labels can no longer share a volume. Find them while on 1.36.
    138572: Delete every scheduling.k8s.io/v1alpha2 object first.
    117119: "eventRecordQPS: 0 now means no limit. Set 50 to keep the old rate."
    139837: The kubelet logs its whole configuration as it starts. Limit who may read node logs.
  1.37.3:
    143213:
      With user namespaces, drain the node first, and keep the kubelet's range in /etc/subuid and /etc/subgid below
      4294967295.
# Urgent notes that ask nothing of a Linux cluster's operator, or that an item above or another table covers.
covered: [
  95718, 95382, 94871, 95505, 95896, 94879, 99130, 99719, 98700, 98243, 98332, 99045, 99178, 101647, 101600, 101534,
  101542, 101272, 103063, 104065, 104389, 106123, 104732, 107013, 107317, 107554, 107207, 111119, 109111, 110333,
  111619, 111620, 111973, 116255, 118551, 118303, 118552, 120788, 122234, 122082, 130711, 129370, 129023, 130161,
  130720, 135393,
]
