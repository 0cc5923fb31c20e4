"""containerd configs as hosts have them, and what a cluster may want of them."""

from dataclasses import replace

from bootstrap.plan.runtimes.containerd import containerd_files
from bootstrap.plan.runtimes.wanted import Wanted

CRI = 'plugins."io.containerd.grpc.v1.cri"'
RUNTIME = "plugins.'io.containerd.cri.v1.runtime'"
IMAGES = "plugins.'io.containerd.cri.v1.images'"
SHIM = 'runtime_type = "io.containerd.runc.v2"'
MAIN = "/etc/containerd/config.toml"

PLAIN = Wanted("registry.k8s.io/pause:3.10.1", True, "/opt/cni/bin", "/etc/cni/net.d")
FULL = replace(
    PLAIN,
    cni_conf_dir="/etc/cni/other.d",
    extra={
        "plugins": {
            "io.containerd.grpc.v1.cri": {"restrict_oom_score_adj": True},
            "io.containerd.cri.v1.images": {"snapshotter": "native"},
        }
    },
    mirrors={"registry.k8s.io": "https://mirror.test:5000/k8s"},
    credentials={"mirror.test:5000": ("ops", 'p"a\\ss é')},
    registries=("registry.k8s.io",),
)
WANTS = {"plain": PLAIN, "full": FULL, "cgroupfs": replace(FULL, systemd_cgroup=False)}

# A name, and the files beside the main one. A name that starts with "2:" needs containerd 2.
CASES = {
    "empty": {"config.toml": ""},
    "docker": {"config.toml": '# As shipped.\n\ndisabled_plugins = ["cri"]\n\n#root = "/var/lib/containerd"\n'},
    "debian": {
        "config.toml": f"""version = 2

[plugins]
  [{CRI}]
    [{CRI}.cni]
      bin_dir = "/usr/lib/cni"  # packaged
      conf_dir = "/etc/cni/net.d"
  [plugins."io.containerd.internal.v1.opt"]
    path = "/var/lib/containerd/opt"
"""
    },
    "version 1": {"config.toml": 'root = "/data"\n[plugins.cri]\nsandbox_image = "old:1"\n'},
    "long names without a version": {"config.toml": f'[{CRI}]\nsandbox_image = "ignored:1"\n'},
    "disabled among others": {
        "config.toml": """version = 2
disabled_plugins = [
  "io.containerd.grpc.v1.cri",
  "io.containerd.snapshotter.v1.zfs",  # no pool here
]
[grpc]
address = "/run/other.sock"
"""
    },
    "no runtime type": {"config.toml": f"version = 2\n[{CRI}.containerd.runtimes.runc.options]\nSystemdCgroup = true"},
    "wrong tables": {
        "config.toml": f"""version = 2
[{CRI}]
systemd_cgroup = true
[{CRI}.containerd.runtimes.runc]
{SHIM}
SystemdCgroup = true
"""
    },
    "other default runtime": {
        "config.toml": f"""version = 2
[{CRI}.containerd]
default_runtime_name = "nvidia"
[{CRI}.containerd.runtimes.runc]
{SHIM}
options.SystemdCgroup = true
[{CRI}.containerd.runtimes.nvidia]
{SHIM}
options.BinaryName = "nvidia-container-runtime"
"""
    },
    "runtimes without runc": {
        "config.toml": f'version = 2\n[{CRI}.containerd.runtimes.kata]\nruntime_type = "io.containerd.kata.v2"\n'
    },
    "snapshotter without runtimes": {"config.toml": f'version = 2\n[{CRI}.containerd]\nsnapshotter = "btrfs"\n'},
    "dotted": {"config.toml": f'version = 2\n{CRI}.sandbox_image = "a:1"\n{CRI}.cni.bin_dir = "/d"\n'},
    "inline": {
        "config.toml": f"""version = 2
[{CRI}]
cni = {{ bin_dir = "/d" }}  # mine
containerd = {{ runtimes = {{ runc = {{ {SHIM} }} }} }}
registry = {{}}
"""
    },
    "out of order, CRLF": {
        "config.toml": f"""version = 2
[{CRI}.containerd.runtimes.runc.options]
SystemdCgroup = false # why
[metrics]
address = "127.0.0.1:1338"
[{CRI}.cni]
bin_dir = '/d'
[{CRI}.containerd.runtimes.runc]
{SHIM}
""".replace("\n", "\r\n")
    },
    "imports": {
        "config.toml": f"""version = 2
imports = ["{{dir}}/conf.d/*.toml"]
root = "/data"
[{CRI}]
sandbox_image = "a:1"
""",
        "conf.d/10.toml": f'version = 2\nroot = ""\nimports = ["../deep.toml"]\n[{CRI}.cni]\nconf_dir = "/ten"\n',
        "conf.d/20.toml": f'disabled_plugins = ["io.containerd.grpc.v1.cri"]\n[{CRI}.cni]\nbin_dir = "/twenty"\n',
        "conf.d/below/30.toml": f'[{CRI}]\nsandbox_image = "unread:1"\n',
        "deep.toml": f'imports = ["config.toml"]\n[{CRI}.cni]\nbin_dir = "/deep"\n',
    },
    "import turns the driver off": {
        "config.toml": f"""version = 2
imports = ["late.toml"]
[{CRI}.containerd.runtimes.runc]
{SHIM}
options.SystemdCgroup = true
""",
        "late.toml": f"version = 2\n[{CRI}.containerd.runtimes.runc.options]\nSystemdCgroup = false\n",
    },
    "inline mirrors": {
        "config.toml": f"""version = 2
[{CRI}.registry]
config_path = "/etc/containerd/certs.d"
[{CRI}.registry.mirrors."registry.k8s.io"]
endpoint = ["https://theirs.test"]
"""
    },
    "both spellings": {
        "config.toml": f"""version = 2
[{CRI}]
sandbox_image = "old:1"
cni.bin_dir = "/old"
cni.conf_dir = "/old.d"
[{IMAGES}]
pinned_images.sandbox = "new:1"
registry.config_path = "/new"
[{RUNTIME}]
cni.bin_dirs = ["/new"]
cni.conf_dir = "/new.d"
containerd.runtimes.runc.options.SystemdCgroup = false
"""
    },
    "2: version 3": {
        "config.toml": f"""version = 3
imports = ["more.toml"]
disabled_plugins = ["io.containerd.cri.v1.images"]
[{IMAGES}.pinned_images]
sandbox = 'a:1'
[{IMAGES}.registry]
config_path = '/etc/containerd/certs.d:/etc/docker/certs.d'
[{RUNTIME}.cni]
bin_dir = ''
bin_dirs = ['/a']
[{CRI}.containerd.runtimes.runc.options]
SystemdCgroup = true
""",
        "more.toml": f"version = 3\n[{RUNTIME}.cni]\nbin_dirs = ['/b', '/c']\n",
    },
    "2: bin_dir and bin_dirs": {"config.toml": f"version = 3\n[{RUNTIME}.cni]\nbin_dir = '/a'\nbin_dirs = ['/b']\n"},
    "2: newer import": {
        "config.toml": f'version = 2\nimports = ["gpu.toml"]\n[{CRI}]\nsandbox_image = "lost:1"\n',
        "gpu.toml": f"version = 3\n[{RUNTIME}.containerd.runtimes.gpu]\n{SHIM}\n",
    },
}


def cases_for(version):
    # From 2.3 an import newer than the main file is refused.
    refused = {"2: newer import"} if version.branch >= (2, 3) else set()
    return [name for name in CASES if (version.major > 1 or not name.startswith("2:")) and name not in refused]


def files_of(name, folder="/etc/containerd"):
    return {f"{folder}/{path}": text.replace("{dir}", str(folder)) for path, text in CASES[name].items()}


def applied(version, files, wanted, main=MAIN):
    return files | {file.path: file.content for file in containerd_files(version, main, files, wanted)}
