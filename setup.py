"""Compiles the kernels, once for any processor and on x86-64 once more for AVX2."""

import os
import platform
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
FLAGS = ["-O3", "-g0"]
AVX2_FLAGS = ["-mavx2", "-mbmi", "-mbmi2"]  # what kernels/cpu.py looks for
WITHOUT_HOT_LOOPS = {"cpu", "memory", "records", "strands"}


class BuildKernels(build_ext):
    def finalize_options(self) -> None:
        super().finalize_options()
        self.parallel = self.parallel or os.cpu_count()

    def run(self) -> None:
        super().run()
        # Python that is started in the clone imports the clone, not what pip has installed.
        if "bdist_wheel" in self.distribution.commands:
            self.copy_extensions_to_source()


def kernels() -> list[Extension]:
    sources = sorted(Path("fastdoopy/kernels").glob("[a-z]*.py"))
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
