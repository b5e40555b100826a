"""Pytest plugin that assigns each test to an xdist group. One worker runs a whole group in order.

Tests that stream in real time miss their deadlines if they share the cores with a cluster, which
starts a dozen processes, so both kinds belong to one serial group. They are recognised by the
classes that they import, so moving or renaming a file does not change its group. Every other file
is a group of its own, so that its module-scoped servers start only once.
"""

from pathlib import Path

import pytest

from tests.support.cluster import Cluster
from tests.support.rtsp import Publisher

SERIAL_GROUP = "serial"
_SERIAL_CLASSES = (Cluster, Publisher)


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(config, items):
    serial_directories = [
        Path(plugin.__file__).parent
        for name, plugin in config.pluginmanager.list_name_plugin()
        if name.endswith("conftest.py") and _imports_serial_class(plugin)
    ]
    for item in items:
        is_serial = _imports_serial_class(item.module) or any(
            map(item.path.is_relative_to, serial_directories)
        )
        relative_path = item.nodeid.partition("::")[0]
        item.add_marker(pytest.mark.xdist_group(SERIAL_GROUP if is_serial else relative_path))


def _imports_serial_class(module):
    return any(
        isinstance(value, type) and issubclass(value, _SERIAL_CLASSES)
        for value in vars(module).values()
    )
