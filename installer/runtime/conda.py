"""Python and its C libraries, from conda-forge."""

import json
import shutil
from collections.abc import Iterator, Sequence
from pathlib import Path

from installer.project import CACHE, PYTHON_VERSION, System, Target
from installer.runtime.parts import Part
from installer.tools import files_in, run

# Named one by one, to leave out what Python asks for and the app doesn't use: Tk and readline.
_SHARED = ["bzip2=1.0.8", "libffi=3.7.0", "liblzma=5.8.3", "libzlib=1.3.2"]
PINS: dict[System, list[str]] = {
    "linux": [
        *_SHARED,
        "libexpat=2.8.5",
        "libsqlite=3.54.1",
        "libuuid=2.42.4",
        "openssl=3.6.5",
        "python=3.11.17",
    ],
    "windows": [
        *_SHARED,
        "libexpat=2.8.1",
        "libsqlite=3.53.4",
        "openssl=3.6.4",
        "python=3.11.16",
        "vc14_runtime=14.51.36247",
        "vcomp14=14.51.36247",
    ],
}


def unpack(prefix: Path, system: System, pins: Sequence[str], *options: str) -> None:
    run(
        *("micromamba", "create", "--yes", "--quiet", "--no-deps", "--always-copy"),
        *("--override-channels", "--channel", "conda-forge", "--prefix", prefix),
        *("--platform", "win-64" if system == "windows" else "linux-64", *options, *pins),
        env={"MAMBA_ROOT_PREFIX": CACHE / "conda"},
    )


def install_python(runtime: Path, target: Target) -> None:
    # OpenSSL looks for its settings under the prefix, so that must be one that only root can make.
    final = f"/opt/{target.product}/runtime"
    unpack(runtime, target.system, PINS[target.system], "--relocate-prefix", final)
    # pip comes with Python even when no dependencies are asked for.
    next(runtime.glob("conda-meta/pip-*.json")).unlink()
    for folder in list(runtime.glob("**/site-packages/pip*")):
        shutil.rmtree(folder)
    if target.system == "windows":
        # Windows finds libraries beside the program, with no help from PATH.
        for library in runtime.glob("Library/bin/*.dll"):
            library.replace(runtime / library.name)
        # On Windows this would be the same folder as Lib.
        shutil.rmtree(runtime / "lib", ignore_errors=True)
    else:
        run("strip", "--strip-unneeded", runtime / "bin" / f"python{PYTHON_VERSION}")


def host_python() -> Path:
    """The shipped version, whose bytecode is the same on both systems."""
    prefix = CACHE / PINS["linux"][-1]
    python = prefix / "bin" / "python3"
    if not python.exists():
        unpack(prefix, "linux", PINS["linux"])
    return python


def conda_parts(runtime: Path) -> Iterator[Part]:
    for path in sorted(runtime.glob("conda-meta/*.json")):
        record = json.loads(path.read_bytes())
        name, version = record["name"], record["version"]
        licences = files_in(Path(record["extracted_package_dir"], "info", "licenses"))
        qualifiers = f"build={record['build']}&channel=conda-forge&subdir={record['subdir']}"
        yield Part(
            name,
            version,
            record["license"],
            source=f"https://anaconda.org/conda-forge/{name}",
            texts=[
                each.read_text("utf-8", "replace")
                for each in licences
                if each.suffix.lower() not in (".docx", ".rtf")
            ],
            purl=f"pkg:conda/{name}@{version}?{qualifiers}",
        )
