"""Where Kubewright keeps files on the controller. A run needs none of them."""

from pathlib import Path

import platformdirs


def cache_folder() -> Path:
    return platformdirs.user_cache_path("kubewright")


def state_folder() -> Path:
    return platformdirs.user_state_path("kubewright")


def data_folder() -> Path:
    return platformdirs.user_data_path("kubewright")
