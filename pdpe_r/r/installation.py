"""Where R and our R scripts are, and how to get what is missing. Nothing here starts R."""

import os
import re
import shutil
import sys
from importlib.util import find_spec
from pathlib import Path

from pdpe_r.errors import MissingDependencyError

ENGINE_PACKAGES = ("neuralnet", "MASS", "iml", "caret", "e1071", "pROC")
HOW_TO_GET_R = (
    'Use ./run in a clone of pdpe_r, which installs R; or install R and run `pip install ".[r]"` '
    "there. The native engine gives the same numbers without R."
)


def scripts_folder() -> Path:
    """`r_scripts`: beside the package in a checkout, and inside it in a wheel."""
    package = Path(__file__).resolve().parents[1]
    inside = package / "r_scripts"
    return inside if inside.is_dir() else package.parent / "r_scripts"


def environment_r_home() -> Path:
    """Where conda puts R. Nothing points there unless the environment is activated."""
    return Path(sys.prefix) / "lib" / "R"


def r_home() -> Path:
    """The R that rpy2 will load."""
    if find_spec("rpy2") is None:
        if program := shutil.which("R"):
            raise MissingDependencyError(
                f"This needs R, which is at {program}, but rpy2 is not installed. Run "
                '`pip install ".[r]"` in a clone of pdpe_r. The R package pdpe needs no rpy2.'
            )
        raise MissingDependencyError(f"This needs R, and rpy2 is not installed. {HOW_TO_GET_R}")
    home = os.environ.get("R_HOME") or _unnamed_r_home()
    if home is None:
        raise MissingDependencyError(f"This needs R, which was not found. {HOW_TO_GET_R}")
    if not (Path(home) / "library" / "base").is_dir():
        raise MissingDependencyError(f"This needs R, and R_HOME={home} holds none. {HOW_TO_GET_R}")
    return Path(home)


def _unnamed_r_home() -> str | None:
    if environment_r_home().is_dir():
        return str(environment_r_home())
    from rpy2 import situation

    return situation.get_r_home()


def start_up_variables() -> dict[str, str]:
    """Variables under which R runs no profile and reads nothing from the working folder."""
    home = r_home()
    variables = {"R_HOME": str(home), "R_PROFILE_USER": os.devnull}
    if home.resolve() == environment_r_home().resolve():
        # The user's own packages were built for another R.
        return variables | {"R_ENVIRON_USER": os.devnull, "R_LIBS_USER": str(home / "library")}
    own_settings = os.environ.get("R_ENVIRON_USER", str(Path.home() / ".Renviron"))
    return variables | {"R_ENVIRON_USER": own_settings}


def why_r_did_not_load(failure: str) -> str:
    """The cause and the remedy, from what the system's loader said."""
    home = r_home()
    lead = f"R is at {home}, but Python cannot load it"
    if not any(home.glob("**/*R.dll" if os.name == "nt" else "lib/libR.*")):
        return f"{lead}: it has no shared library. Use an R built with --enable-R-shlib."
    if clash := re.search(r"(\S*libstdc\+\+\S*): version .((?:GLIBCXX|CXXABI)_[\d.]+)", failure):
        own = home.parent / "libstdc++.so.6"
        preload = f"Start Python with LD_PRELOAD={own}, or take" if own.exists() else "Take"
        return (
            f"{lead}: R needs a newer C++ library ({clash[2]}) than the one that Python has "
            f"loaded, {clash[1]}. {preload} Python and R from one environment, as ./run does."
        )
    if "undefined symbol" in failure:
        return (
            f"{lead}: {failure}. rpy2 was probably built for another R. Run "
            "`pip install --force-reinstall --no-cache-dir --no-binary rpy2-rinterface rpy2`."
        )
    return f"{lead}: {failure}. Mend that R, or use ./run in a clone of pdpe_r, which has its own."


def how_to_get_package(package: str) -> str:
    if r_home().resolve() == environment_r_home().resolve():
        return f"Install it with `conda install -c conda-forge r-{package.lower()}`."
    return f'Install it in R with install.packages("{package}").'
