from tests.artifacts.fixtures import *  # noqa: F403
