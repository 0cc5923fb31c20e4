"""Sends files to a host, all in one task, and has the module of the same name check them and put them in place.

Where the run has registries, the host asks those first, and is sent only what it then lacks.
"""

from typing import Any

from ansible.plugins.action import ActionBase


class ActionModule(ActionBase):  # type: ignore[misc]
    def run(self, tmp: None = None, task_vars: dict[str, Any] | None = None) -> Any:
        super().run(tmp, task_vars)
        task, fetched = dict(self._task.args), dict[str, Any]()
        try:
            if task.get("registries"):
                fetched = self._execute_module(module_args=task, task_vars=task_vars)
                if not fetched.get("lacking"):
                    return fetched
                task["files"] = [file for file in task["files"] if file["path"] in fetched["lacking"]]
            files = [self._send(number, file) for number, file in enumerate(task["files"])]
            result = self._execute_module(module_args=task | {"files": files, "registries": None}, task_vars=task_vars)
            return result | {"log": [*fetched.get("log", ()), *result.get("log", ())]}
        finally:
            self._remove_tmp_path(self._connection._shell.tmpdir)

    def _send(self, number: int, file: dict[str, Any]) -> dict[str, Any]:
        folder = self._connection._shell.tmpdir or self._make_tmp_path()
        sent = self._transfer_file(file["source"]["path"], f"{folder}/{number}")
        return {**file, "source": {**file["source"], "path": sent}}
