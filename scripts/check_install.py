"""Installs Followspot as users do, in new environments outside the checkout, and tries it.

    python scripts/check_install.py [WAY...] [--with REQUIREMENT ...]

The ways are pip-wheel, pip-git, uv-wheel and uv-git; the git URL gives the last commit. The way
`lowest` has uv install the lowest version of every dependency that pyproject.toml admits.

Each way checks the environment's size and that torch is not in it, runs `followspot demo` and loads
the page, with a package named `sam2` that fails if it is imported, as Meta's must stay out of the
way. It prints the time to the demo's first frame on a first and a later start. The way `here`
installs nothing, and only times the Followspot that this Python imports.
"""

import argparse
import os
import re
import subprocess
import sys
import tempfile
import time
import urllib.parse
import urllib.request
from pathlib import Path

PROJECT = Path(__file__).resolve().parents[1]
WAYS = ("pip-wheel", "pip-git", "uv-wheel", "uv-git", "lowest")
BIN = "Scripts" if os.name == "nt" else "bin"
HEAVY = ("torch", "transformers", "onnx", "scipy")
# On Linux. pip's environment also holds pip itself, and the bytecode of every module.
MAX_MEGABYTES = {"uv": 600, "pip": 690}


def run(*words, **options):
    return subprocess.run([*map(str, words)], check=True, **options)


def output(*words):
    return run(*words, capture_output=True, text=True).stdout.strip()


def new_environment(folder, with_pip=True):
    run(sys.executable, "-m", "venv", folder, *([] if with_pip else ["--without-pip"]))
    return folder / BIN / "python"


def install(way, folder, uv, wheel, extra):
    python = new_environment(folder, with_pip=way.startswith("pip"))
    target = f"git+{PROJECT.as_uri()}" if way.endswith("git") else wheel
    if way.startswith("pip"):
        run(python, "-m", "pip", "install", "--quiet", target, *extra)
    elif way == "lowest":
        lowest = ("--resolution", "lowest-direct", "--requirements", PROJECT / "pyproject.toml")
        run(uv, "pip", "install", "--quiet", "--python", python, *lowest, target, *extra)
    else:
        run(uv, "pip", "install", "--quiet", "--python", python, target, *extra)
    packages = Path(output(python, "-c", "import sysconfig; print(sysconfig.get_path('purelib'))"))
    heavy = [name for name in HEAVY if (packages / name).exists()]
    assert extra or not heavy, f"a plain install brought {heavy}"
    (packages / "sam2").mkdir()
    (packages / "sam2/__init__.py").write_text("raise SystemExit('sam2 was imported')")
    return python


def megabytes(folder):
    return sum(path.lstat().st_size for path in folder.rglob("*") if path.is_file()) / 1e6


def run_demo(command, out, environment):
    """The seconds until tracks.csv has its first row."""
    table, began, first = out / "tracks.csv", time.monotonic(), None
    words = [*command, "demo", "--out", out]
    with subprocess.Popen(words, cwd=out.parent, env=environment) as demo:
        while demo.poll() is None and first is None:
            if table.exists() and table.read_bytes().count(b"\n") > 1:
                first = time.monotonic() - began
            time.sleep(0.02)
    assert demo.returncode == 0, "the demo failed"
    last_row = table.read_text().splitlines()[-1].split(",")
    assert last_row[3] == "1" and int(last_row[5]) > 480, f"the fish was lost: {last_row}"
    return first or time.monotonic() - began


def load_page(command, run_folder, environment):
    words = [*command, "ui", run_folder, "--no-browser", "--port", "0"]
    browser = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with subprocess.Popen(
        words, cwd=run_folder.parent, env=environment, stdout=subprocess.PIPE, text=True
    ) as ui:
        try:
            address = next(m[0] for line in ui.stdout if (m := re.search(r"http://\S+", line)))
            page = browser.open(address).read().decode()
            parts = re.findall(r'(?:src|href)="([^"#]+\.(?:js|css))"', page)
            assert parts, "the page names no script or style"
            for part in parts:
                assert browser.open(urllib.parse.urljoin(address, part)).read()
        finally:
            ui.terminate()


def time_starts(python, command, folder, environment):
    """With the weights at hand, and an empty cache. The runs are left in `folder`."""
    environment = environment | {"FOLLOWSPOT_CACHE": str(folder / "cache")}
    download = "from followspot.network.weights import find_weights; find_weights('tiny')"
    run(python, "-c", download, cwd=folder, env=environment)
    first, later = (run_demo(command, folder / name, environment) for name in ("first", "later"))
    load_page(command, folder / "later", environment)
    return f"first start {first:.1f} s, later {later:.1f} s"


def check(way, folder, uv, wheel, extra):
    python = install(way, folder / "environment", uv, wheel, extra)
    size, command = megabytes(folder / "environment"), [python.with_name("followspot")]
    environment = {name: text for name, text in os.environ.items() if not name.startswith("PYTHON")}
    starts = time_starts(python, command, folder, environment)
    print(f"{way} works: {size:.0f} MB, {starts}", flush=True)
    if sys.platform == "linux" and not extra:
        limit = MAX_MEGABYTES["pip" if way.startswith("pip") else "uv"]
        assert size < limit, f"a plain install has outgrown {limit} MB"


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("ways", nargs="*", default=WAYS)
    parser.add_argument("--with", dest="extra", action="append", default=[], metavar="REQUIREMENT")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        if options.ways == ["here"]:
            command = [sys.executable, "-m", "followspot"]
            print(time_starts(sys.executable, command, Path(name), os.environ))
            return
        tools = new_environment(Path(name, "tools"))
        run(tools, "-m", "pip", "install", "--quiet", "uv")
        uv = tools.with_name("uv")
        run(uv, "build", "--quiet", "--python", tools, "--wheel", "--out-dir", name, PROJECT)
        (wheel,) = Path(name).glob("*.whl")
        for way in options.ways:
            with tempfile.TemporaryDirectory() as scratch:
                check(way, Path(scratch), uv, wheel, options.extra)


if __name__ == "__main__":
    main()
