"""Changes single settings in the kubelet's files, having kept a copy.

kubeadm has no phase for it: `kubelet-start` refuses a worker and drops the host's own flags, and `kubelet-config` reads
the ConfigMap, which must not change before a kubelet has started on the new settings.
"""

from __future__ import annotations

import json
import re
from typing import Any

from ..module_utils import kw_rollback, kw_state
from ..module_utils.kw_host import log, read, require, write
from ..module_utils.kw_module import serve

CONFIG, FLAGS = kw_rollback.KUBELET_FILES[:2]


def edit(label: str, fields: dict[str, Any], flags: dict[str, list[str]], notes: list[str]) -> None:
    texts = {CONFIG: with_fields(read(CONFIG), fields)} if fields else {}
    texts.update({FLAGS: with_flags(read(FLAGS), flags)} if flags else {})
    kw_rollback.keep(label, kw_rollback.KUBELET_FILES)
    with kw_state.editing() as state:
        kw_state.begin(state, *notes)
    for path, text in texts.items():
        write(path, text, path.stat().st_mode & 0o777)
        log.append(f"wrote {path}")


def with_fields(text: str, fields: dict[str, Any]) -> str:
    """Top-level fields are replaced whole, or removed by None. A host has no YAML library, but JSON is YAML."""
    given = {name: value for name, value in fields.items() if value is not None}
    if text.lstrip().startswith("{"):
        others = {name: value for name, value in json.loads(text).items() if name not in fields}
        return json.dumps({**others, **given}, indent=2) + "\n"
    text = text.rstrip("\n") + "\n"
    for name in fields:
        text = re.sub(rf"""(?m)^["']?{name}["']? *:.*\n(?:(?:[ \t#].*|-(?: .*)?|)\n)*""", "", text)
    return text + "".join(f"{name}: {json.dumps(value, ensure_ascii=False)}\n" for name, value in given.items())


def with_flags(text: str, flags: dict[str, list[str]]) -> str:
    line = re.search(r'(?m)^KUBELET_KUBEADM_ARGS="?(.*?)"?[ \t]*$', text)
    require(line, f"{FLAGS} does not set KUBELET_KUBEADM_ARGS")
    assert line
    present = re.findall(r"-\S+(?: +[^-\s]\S*)*", line.group(1))
    words = [each for each in present if re.split("[= ]", each.lstrip("-"))[0] not in flags]
    words += [re.sub(r'(["\\])', r"\\\1", f"--{name}={value}") for name, values in flags.items() for value in values]
    return f'{text[: line.start()]}KUBELET_KUBEADM_ARGS="{" ".join(words)}"{text[line.end() :]}'


if __name__ == "__main__":
    serve(edit)
