"""The build backend: scikit-build-core's, and then auditwheel, which copies in the libraries that the command links."""

import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from scikit_build_core import build

get_requires_for_build_wheel = build.get_requires_for_build_wheel


def build_wheel(
    wheel_directory: str,
    config_settings: dict[str, list[str] | str] | None = None,
    metadata_directory: str | None = None,
) -> str:
    with tempfile.TemporaryDirectory() as folder:
        built = Path(folder, build.build_wheel(folder, config_settings, metadata_directory))
        repaired = Path(folder, "repaired")
        subprocess.run([sys.executable, "-m", "auditwheel", "repair", "--wheel-dir", repaired, built], check=True)
        (wheel,) = repaired.iterdir()
        shutil.copy(wheel, wheel_directory)
        return wheel.name
