"""Compiles the kernels, once for any processor and on x86-64 once more for AVX2."""

import os
import platform
import re
from pathlib import Path

from Cython.Build import cythonize
from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext

DIRECTIVES = {
    "language_level": 3,
    "auto_pickle": False,
    "boundscheck": False,
    "wraparound": False,
    "cdivision": True,
}
FLAGS = ["-O3", "-g0", "-Wno-unused-const-variable"]  # no kernel uses all shared constants
AVX2_FLAGS = ["-mavx2", "-mbmi", "-mbmi2"]  # what kernels/cpu.py looks for
WITHOUT_HOT_LOOPS = {"cpu", "memory", "strands"}
KERNELS = Path("fastdoopy/kernels")
SHARED_IMPORT = re.compile(r"^ +from fastdoopy\.kernels\.shared\.(\w+) import", re.MULTILINE)


class BuildKernels(build_ext):
    def finalize_options(self) -> None:
        super().finalize_options()
        self.parallel = self.parallel or os.cpu_count()

    def run(self) -> None:
        super().run()
        # Python that is started in the clone imports the clone, not what pip has installed.
        if "bdist_wheel" in self.distribution.commands:
            self.copy_extensions_to_source()


def with_shared_files(source: Path) -> list[Path]:
    """List the files of kernels/shared that a source imports, each after its own, and then it."""
    files = []
    for name in SHARED_IMPORT.findall(source.read_text("utf-8")):
        files += with_shared_files(KERNELS / "shared" / f"{name}.py")
    return [*dict.fromkeys(files), source]


def compilation_unit(kernel: Path) -> Path:
    """Return the file to compile: the kernel, or a .pyx that includes shared files and then it.

    Pure-Python mode has no `include`, and a call into another module would not be inlined.
    """
    files = with_shared_files(kernel)
    if files == [kernel]:
        return kernel
    unit = Path("build/pyx", kernel.name).with_suffix(".pyx")
    text = "".join(f'include "{file.as_posix()}"\n' for file in files)
    if not unit.exists() or unit.read_text() != text:  # a newer file would be compiled again
        unit.parent.mkdir(parents=True, exist_ok=True)
        unit.write_text(text)
    return unit


def kernels() -> list[Extension]:
    sources = [compilation_unit(kernel) for kernel in sorted(KERNELS.glob("[a-z]*.py"))]
    builds = [("", [], sources)]
    if platform.machine() == "x86_64":
        builds.append(("avx2", AVX2_FLAGS, [s for s in sources if s.stem not in WITHOUT_HOT_LOOPS]))
    extensions = []
    for folder, flags, paths in builds:
        modules = [
            Extension(f"fastdoopy.kernels.{s.stem}", [str(s)], extra_compile_args=FLAGS + flags)
            for s in paths
        ]
        # Each build needs its own C files, because object files are named after them.
        for module in cythonize(
            modules,
            build_dir=f"build/c/{folder or 'baseline'}",
            include_path=["."],
            compiler_directives=DIRECTIVES,
            quiet=True,
        ):
            if folder:
                module.name = module.name.replace("kernels.", f"kernels.{folder}.")
            extensions.append(module)
    return extensions


setup(ext_modules=kernels(), cmdclass={"build_ext": BuildKernels})
