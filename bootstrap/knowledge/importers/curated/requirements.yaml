# What a minor asks of etcd and of its hosts. A value holds from its minor until a later one replaces it.
etcdMinimum:
  1.31: {value: 3.5.11, source: 124465}
  1.36: {value: 3.6.0, source: 135701}
containerdMinimum:
  1.26: {value: 1.6.0, source: 110618}
dockershim:
  1.19: {value: present, source: 97252}
  1.24: {value: "", source: 97252}
cgroupV1:
  1.19: {value: accepted, source: 134298}
  1.35: {value: "", source: 134298}
# What every member should run before the hop into this minor, which moves etcd to a new minor of its own.
etcdBefore:
  1.34: {value: 3.5.32, source: "https://etcd.io/docs/v3.6/upgrades/upgrade_3_6/"}
  1.35: {value: "", source: "https://etcd.io/docs/v3.6/upgrades/upgrade_3_6/"}
  1.37: {value: 3.6.11, source: "https://etcd.io/docs/v3.7/upgrades/upgrade_3_7/"}
