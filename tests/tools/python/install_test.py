"""Installs each kind of package outside the checkout, and uses it with nothing else on the PATH."""

import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

HERE = Path(__file__).resolve().parent
CHECKOUT = HERE.parents[2]
LIBRARY = os.environ["TRACED_LIBRARY"]
TOOLS = Path(os.environ["PYTHON_TOOLS"])
# What the manylinux standard lets a package expect of a system.
SYSTEM_LIBRARY = re.compile(r"lib(c|m|dl|rt|pthread|z|gcc_s|stdc\+\+)\.so")

PROGRAM = """\
import ctypes, sys, tickline
with tickline.scope("generate", tokens=3):
    ctypes.CDLL(sys.argv[1]).infer(2)
"""
LEAVE = """\
import os, tickline
with tickline.scope("work"):
    pass
os._exit(0)
"""
LOAD_LAYER = """\
import ctypes, json, os, pathlib, sys
ctypes.CDLL(sys.argv[1]).infer(0)
manifest = pathlib.Path(os.environ["VK_ADD_LAYER_PATH"], "VkLayer_tickline.json")
layer = manifest.parent / json.loads(manifest.read_text())["layer"]["library_path"]
assert ctypes.CDLL(layer).vkNegotiateLoaderLayerInterfaceVersion
print(layer.resolve())
"""


class Installation(unittest.TestCase):
    def setUp(self) -> None:
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory())).resolve()
        self.prefix = self.folder / "a prefix"

    def call(self, *command: str | Path, environment: dict[str, str] | None = None, status: int = 0) -> str:
        done = subprocess.run(command, cwd=self.folder, env=environment, capture_output=True, text=True)
        self.assertEqual(done.returncode, status, done.stdout + done.stderr)
        return done.stdout

    def use(self, *command: str | Path, status: int = 0) -> str:
        return self.call(*command, environment={"PATH": str(self.prefix / "bin")}, status=status)

    def copy_checkout(self) -> Path:
        """What a commit of the working tree would hold."""
        copy = self.folder / "copy"
        for name in self.call("git", "-C", CHECKOUT, "ls-files", "-z", "-co", "--exclude-standard").split("\0"):
            if (CHECKOUT / name).is_file():
                (copy / name).parent.mkdir(parents=True, exist_ok=True)
                shutil.copy(CHECKOUT / name, copy / name)
        return copy

    def building(self) -> dict[str, str]:
        launcher = str(HERE / "shared_objects.sh")
        added = {"TMPDIR": str(self.folder), "CHECKOUT": str(CHECKOUT), "CMAKE_CXX_COMPILER_LAUNCHER": launcher}
        return os.environ | added | {"CMAKE_BUILD_PARALLEL_LEVEL": os.environ.get("TICKLINE_JOBS", "")}

    def pip_install(self, *arguments: str | Path, environment: dict[str, str]) -> None:
        self.call(sys.executable, "-m", "venv", "--without-pip", self.prefix)
        pip = (TOOLS / "pip", "--python", self.prefix / "bin/python")
        self.call(*pip, "install", "--no-cache-dir", *arguments, environment=environment)

    def check_tools(self, root: Path) -> None:
        layer = Path(
            self.use("tickline", "run", "-o", "layer.json", "--", sys.executable, "-c", LOAD_LAYER, LIBRARY).strip()
        )
        self.assertTrue(layer.is_relative_to(root), layer)
        for binary in root / "bin/tickline", layer:
            for name, path in re.findall(r"(\S+) => (.*)", self.call("ldd", binary)):
                self.assertTrue(SYSTEM_LIBRARY.match(name) or path.startswith(str(self.prefix)), f"{name}: {path}")
        self.use("tickline", "report", "missing.json", status=2)
        self.call(os.environ["CXX"], "-std=c++17", "-E", f"-I{root}/include", HERE / "traced_library.cpp")

    def check_python(self) -> None:
        (self.folder / "program.py").write_text(PROGRAM)
        self.use("python", "program.py", LIBRARY)
        (trace,) = self.folder.glob("trace-*.json")
        self.assertRegex(self.use("tickline", "report", trace), r"\n( *)generate .*\n\1  infer ")
        self.use("tickline", "run", "-o", "run.json", "--", "python", "program.py", LIBRARY)
        events = json.loads((self.folder / "run.json").read_text())["traceEvents"]
        self.assertEqual({event["name"] for event in events if event["ph"] == "X"}, {"generate", "infer"})
        self.use("tickline", "run", "-o", "left.json", "--", "python", "-c", LEAVE)
        self.assertNotIn("normal end", self.use("tickline", "report", "left.json"))
        # The program that `run` starts must not inherit Python's ignoring of SIGPIPE.
        self.use("tickline", "run", "-o", "none.json", "--", "/bin/sh", "-c", "kill -PIPE $$", status=141)
        self.check_tools(Path(self.use("python", "-c", "import tickline; print(tickline.get_include())")).parent)


class Wheel(Installation):
    def test_from_a_program_to_a_report(self) -> None:
        copy = self.copy_checkout()
        self.call(TOOLS / "pip", "wheel", "--no-deps", copy / "examples/tools/python", environment=self.building())
        shutil.rmtree(copy)
        (wheel,) = self.folder.glob("tickline-*-abi3-manylinux*.whl")
        self.pip_install("--no-index", wheel, environment={"PATH": ""})
        self.check_python()

        (self.folder / "wrong.py").write_text(PROGRAM + "tickline.counter('queue', 'long')\n")
        found = self.call(TOOLS / "mypy", "--python-executable", self.prefix / "bin/python", "wrong.py", status=1)
        self.assertRegex(found, r"^wrong.py:4: error: Argument 2 to .counter.*\nFound 1 error")


class GitUrl(Installation):
    def test_from_a_program_to_a_report(self) -> None:
        copy = self.copy_checkout()
        for command in "init", "add .", "-c user.name=test -c user.email=test@localhost commit -m copy":
            self.call("git", "-C", copy, *command.split())
        self.pip_install(f"git+{copy.as_uri()}#subdirectory=examples/tools/python", environment=self.building())
        shutil.rmtree(copy)
        self.check_python()


class Tarball(Installation):
    def test_it_runs_where_it_is_unpacked(self) -> None:
        self.call("cpack", "--config", Path(os.environ["BUILD"], "CPackConfig.cmake"), "-B", "packed")
        (tarball,) = self.folder.glob("packed/tickline-*.tar.gz")
        self.prefix.mkdir()
        self.call("tar", "-xf", tarball, "--strip-components=1", "-C", self.prefix)
        self.check_tools(self.prefix)
