# shellcheck shell=bash
# Sourced by the other scripts. Each use_* function installs an environment under TERRASIFT_HOME, if it is not
# there yet, and puts it on the path.

checkout=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
export TERRASIFT_HOME=${TERRASIFT_HOME:-${XDG_CACHE_HOME:-$HOME/.cache}/terrasift}
mkdir -p "$TERRASIFT_HOME"
conda=$(type -P micromamba mamba conda | head -n 1 || true)

# once DIRECTORY COMMAND...: run the command unless DIRECTORY records that it succeeded with the same arguments.
once() {
  local stamp
  stamp=$1/.done-$(cksum <<<"${*:2}" | cut -d' ' -f1)
  if [ ! -e "$stamp" ]; then
    "${@:2}"
    touch "$stamp"
  fi
}

# Link the checkout as $state_directory/plugins/terrasift, since QGIS and Python import it under that name.
link_checkout() {
  state_directory=$TERRASIFT_HOME/checkouts/$(cksum <<<"$checkout" | cut -d' ' -f1)
  mkdir -p "$state_directory/plugins"
  [ -L "$state_directory/plugins/terrasift" ] || ln -sfn "$checkout" "$state_directory/plugins/terrasift"
}

conda_install() {
  local verb=create
  if [ -z "$conda" ]; then
    echo "Installing $* requires micromamba, mamba or conda on the path."
    exit 1
  fi
  [ -d "$prefix/conda-meta" ] && verb=install
  echo "Installing from conda-forge into $prefix: $*"
  "$conda" "$verb" --yes --quiet --prefix "$prefix" --override-channels --channel conda-forge "$@"
}

apt_install() {
  local sudo=()
  [ "$(id -u)" = 0 ] || sudo=(sudo)
  echo "Installing the system packages: $*"
  # apt fails if another instance is running, and CI installs two environments at a time.
  flock "$TERRASIFT_HOME/apt.lock" "${sudo[@]}" env DEBIAN_FRONTEND=noninteractive \
    sh -c 'apt-get update -qq && apt-get install -y -qq --no-install-recommends "$@"' sh "$@"
}

# numpy stays at the version that QGIS was built with.
pip_install() {
  "$prefix/bin/python" -m pip install --quiet \
    "numpy==$("$prefix/bin/python" -c 'import numpy; print(numpy.__version__)')" "$@"
}

use_conda_qgis() {
  local prefix=$TERRASIFT_HOME/conda
  once "$prefix" conda_install qgis=3.44 numba rasterio scikit-image scipy jinja2 matplotlib-base onnxruntime pip
  once "$prefix" pip_install safetensors huggingface_hub
  if [ "${TERRASIFT_EXTRAS:-}" = test ]; then
    once "$prefix" conda_install pytest hypothesis scikit-learn pyproj babel pytorch-cpu onnx distributed
    once "$prefix" pip_install scikit-fuzzy build pyspark
    once "$prefix" pip_install xarray rioxarray pyogrio shapely
    once "$prefix" pip_install pystac-client planetary-computer ukis-csmask pymannkendall bottleneck odc-stac
    command -v java >/dev/null || once "$prefix" conda_install openjdk=17
    # The desktop's tests need a screen, which comes from the system's packages.
    if ! command -v xvfb-run >/dev/null && command -v apt-get >/dev/null; then
      apt_install xvfb xauth
    fi
  fi
  export CONDA_PREFIX=$prefix PATH=$prefix/bin:$PATH
  set +u
  for script in "$prefix"/etc/conda/activate.d/{gdal,proj4,qgis}-activate.sh; do
    # shellcheck disable=SC1090
    source "$script"
  done
  set -u
}

use_system_qgis() {
  local prefix=$TERRASIFT_HOME/system
  if ! command -v apt-get >/dev/null; then
    echo "TerraSift's set-up needs Debian or Ubuntu, or else micromamba, mamba or conda on the path."
    exit 1
  fi
  mkdir -p "$prefix"
  once "$prefix" apt_install qgis python3-qgis qgis-providers python3-venv \
    python3-rasterio python3-skimage python3-scipy python3-jinja2 python3-matplotlib
  once "$prefix" /usr/bin/python3 -m venv --system-site-packages "$prefix"
  # Some Ubuntu releases have no numba package.
  if [ ! -e "$prefix/.numba" ]; then
    apt_install python3-numba || pip_install numba
    touch "$prefix/.numba"
  fi
  once "$prefix" pip_install onnxruntime safetensors huggingface_hub
  if [ "${TERRASIFT_EXTRAS:-}" = test ]; then
    once "$prefix" apt_install xvfb xauth
    once "$prefix" pip_install pytest hypothesis scikit-learn scikit-fuzzy pyproj babel build
  fi
  # Debian 12's qgis_process wrapper passes an option that its binary rejects.
  [ -x /usr/bin/qgis_process.bin ] && ln -sfn /usr/bin/qgis_process.bin "$prefix/bin/qgis_process"
  export PATH=$prefix/bin:/usr/bin:$PATH PYTHONPATH=/usr/share/qgis/python/plugins
}

# Set current_python to an interpreter of the version in .python-version, from conda-forge if the path has none.
find_current_python() {
  local version prefix
  version=$(<"$checkout/.python-version")
  prefix=$TERRASIFT_HOME/python-$version
  if ! current_python=$("python$version" -c 'import ensurepip, sys; print(sys.executable)' 2>/dev/null); then
    once "$prefix" conda_install "python=$version" pip
    current_python=$prefix/bin/python
  fi
}

# Print the requirements in pyproject.toml, one a line: the essential ones, and those of the named extras or groups.
list_requirements() {
  "$current_python" - "$checkout/pyproject.toml" "$@" <<'PYTHON'
import pathlib, sys, tomllib

settings = tomllib.loads(pathlib.Path(sys.argv[1]).read_text(encoding="utf-8"))
groups = settings["project"]["optional-dependencies"] | settings["dependency-groups"]
print(*settings["project"]["dependencies"], *(item for name in sys.argv[2:] for item in groups[name]), sep="\n")
PYTHON
}

# The wheel is rebuilt, and its dependencies are upgraded, at every call.
use_library() {
  local prefix=$TERRASIFT_HOME/library requirements wheels
  find_current_python
  once "$prefix" "$current_python" -m venv --clear "$prefix"
  export PATH=$prefix/bin:$PATH
  unset PYTHONPATH
  rm -rf "$prefix/dist"
  python -m pip wheel --quiet --no-deps --wheel-dir "$prefix/dist" "$checkout"
  wheels=("$prefix"/dist/*.whl)
  mapfile -t requirements < <(list_requirements test)
  python -m pip install --quiet --force-reinstall --no-deps "${wheels[0]}"
  python -m pip install --quiet --upgrade --upgrade-strategy eager --no-compile \
    "${wheels[0]}[catalogues,vectors]" "${requirements[@]}"
}

# Linux's pip evaluates environment markers for Linux, so the caller must name the Windows-only dependencies.
pip_install_for_windows() {
  echo "Installing Windows wheels into $prefix: $*"
  rm -rf "$prefix/Lib/site-packages" # with --target, pip does not uninstall earlier releases
  "$prefix/../tools/bin/python" -m pip install --quiet --no-compile --no-warn-conflicts \
    --platform win_amd64 --python-version "$windows_python_version" --only-binary :all: \
    --target "$prefix/Lib/site-packages" "$@"
}

use_wine() {
  local root=$TERRASIFT_HOME/windows windows_python_version=3.12 # as in OSGeo4W
  local prefix=$root/python requirements
  mkdir -p "$root"
  command -v wine >/dev/null || apt_install wine wine64
  CONDA_SUBDIR=win-64 once "$prefix" conda_install "python=$windows_python_version"
  rm -rf "${prefix:?}/lib" # conda on Linux writes noarch packages here, and Wine would confuse it with Lib
  find_current_python
  once "$root/tools" "$current_python" -m venv "$root/tools"
  mapfile -t requirements < <(list_requirements test vectors catalogues)
  # Later releases of these two have Rust extensions, which need a system DLL that Wine 8 lacks.
  requirements+=("hypothesis<6.142" "pydantic<2")
  once "$prefix" pip_install_for_windows "${requirements[@]}" pip colorama tzdata
  # Wine 8 lacks CopyFile2, without which shutil copies files itself.
  echo 'import _winapi; vars(_winapi).pop("CopyFile2", None)' >"$prefix/Lib/site-packages/sitecustomize.py"

  # Wine's own ucrtbase lacks functions that numpy calls, so conda-forge's copy of Microsoft's takes precedence.
  # Disabled: the prompts for Mono and Gecko, the debugger, and WMI, in which Wine 8 crashes Python's `platform`.
  export WINEDLLOVERRIDES='ucrtbase=n,b;mscoree,mshtml,winedbg.exe,wbemprox='
  export WINEPREFIX=$root/prefix WINEDEBUG=-all
  export WINEPATH='C:\Python;C:\Python\Library\bin' LC_ALL=C.UTF-8
  once "$WINEPREFIX" wine wineboot --init </dev/null
  once "$WINEPREFIX" wine winecfg -v win10 </dev/null
  ln -sfn "$prefix" "$WINEPREFIX/drive_c/Python"
  # The installer runs a new copy of pip each time, which would otherwise be compiled each time.
  once "$prefix/Lib/site-packages" wine 'C:\Python\python.exe' -m compileall -q 'C:\Python\Lib\site-packages\pip' \
    </dev/null 2>&1 | cat
}
