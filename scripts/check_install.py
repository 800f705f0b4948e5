"""Installs Followspot as users do, in new environments outside the checkout, and tries it.

    python scripts/check_install.py [WAY...] [--with REQUIREMENT ...]

The ways are pip-wheel, pip-git, uv-wheel and uv-git; the git URL gives the last commit. Each runs
`followspot demo` and loads the page, with a package named `sam2` installed that fails if it is
imported, as Meta's must stay out of the way. The way `lowest` has uv install the lowest version
of every dependency that pyproject.toml admits.
"""

import argparse
import os
import re
import subprocess
import sys
import tempfile
import urllib.parse
import urllib.request
from pathlib import Path

PROJECT = Path(__file__).resolve().parents[1]
WAYS = ("pip-wheel", "pip-git", "uv-wheel", "uv-git", "lowest")
BIN = "Scripts" if os.name == "nt" else "bin"


def run(*words, **options):
    return subprocess.run([*map(str, words)], check=True, **options)


def output(*words):
    return run(*words, capture_output=True, text=True).stdout.strip()


def new_environment(folder):
    run(sys.executable, "-m", "venv", folder)
    return folder / BIN / "python"


def install(way, python, uv, wheel, extra):
    target = f"git+{PROJECT.as_uri()}" if way.endswith("git") else wheel
    if way.startswith("pip"):
        run(python, "-m", "pip", "install", "--quiet", target, *extra)
    elif way == "lowest":
        lowest = ("--resolution", "lowest-direct", "--requirements", PROJECT / "pyproject.toml")
        run(uv, "pip", "install", "--quiet", "--python", python, *lowest, target, *extra)
    else:
        run(uv, "pip", "install", "--quiet", "--python", python, target, *extra)
    packages = Path(output(python, "-c", "import sysconfig; print(sysconfig.get_path('purelib'))"))
    (packages / "sam2").mkdir()
    (packages / "sam2/__init__.py").write_text("raise SystemExit('sam2 was imported')")


def try_it(folder):
    command = folder / "environment" / BIN / "followspot"
    environment = os.environ | {"FOLLOWSPOT_CACHE": str(folder / "cache")}
    run(command, "demo", cwd=folder, env=environment)
    last_row = (folder / "followspot-demo/tracks.csv").read_text().splitlines()[-1].split(",")
    assert last_row[3] == "1" and int(last_row[5]) > 480, f"the fish was lost: {last_row}"
    words = [command, "ui", "followspot-demo", "--no-browser", "--port", "0"]
    with subprocess.Popen(
        words, cwd=folder, env=environment, stdout=subprocess.PIPE, text=True
    ) as ui:
        try:
            address = next(m[0] for line in ui.stdout if (m := re.search(r"http://\S+", line)))
            load_page(address)
        finally:
            ui.terminate()


def load_page(address):
    browser = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    page = browser.open(address).read().decode()
    parts = re.findall(r'(?:src|href)="([^"#]+\.(?:js|css))"', page)
    assert parts, "the page names no script or style"
    for part in parts:
        assert browser.open(urllib.parse.urljoin(address, part)).read()


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("ways", nargs="*", default=WAYS)
    parser.add_argument("--with", dest="extra", action="append", default=[], metavar="REQUIREMENT")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        tools = new_environment(Path(name, "tools"))
        run(tools, "-m", "pip", "install", "--quiet", "uv")
        run(tools, "-m", "pip", "wheel", "--quiet", "--no-deps", "--wheel-dir", name, PROJECT)
        (wheel,) = Path(name).glob("*.whl")
        for way in options.ways:
            with tempfile.TemporaryDirectory() as scratch:
                python = new_environment(Path(scratch, "environment"))
                install(way, python, tools.with_name("uv"), wheel, options.extra)
                try_it(Path(scratch))
                names = "torch", "transformers", "onnxruntime"
                script = f"from importlib.metadata import version as v; print(*map(v, {names}))"
                print(
                    f"{way} works, with {', '.join(names)} {output(python, '-c', script)}",
                    flush=True,
                )


if __name__ == "__main__":
    main()
