#!/usr/bin/env bash
# ./submit.sh [spark-submit options] JOB ...    run a job; --help lists them
# ./submit.sh test [pytest options]             run the tests
#
# The first run builds .venv, and installs a Java if there is none. Written for bash 3.2 (macOS).
set -e

fail() {
  printf '%s\n' "$@" >&2
  exit 1
}

# Sets $target to the file that $1 leads to. macOS has no `readlink -f` before version 12.
follow_links() {
  target=$1
  [[ $target == /* ]] || target=$PWD/$target
  while [[ -L $target ]]; do
    local link
    link=$(readlink "$target")
    [[ $link == /* ]] && target=$link || target=${target%/*}/$link
  done
}

follow_links "${BASH_SOURCE[0]}"
root=$(cd -P "${target%/*}" && pwd)
python=$root/.venv/bin/python
pins=$root/conf/requirements.txt

# Runs a set-up step alone. The system drops the lock however the step ends.
locked() (
  cd "$root"
  exec 9>>.setup.lock >&2 </dev/null
  "$1" -c 'import fcntl; fcntl.flock(9, fcntl.LOCK_EX)'
  "$2"
)

# --- Python ---

# An environment holds absolute paths, so a moved checkout needs a new one.
wanted=$root$'\n'$(<"$pins")

environment_is_ready() {
  [[ -x $python && -f $root/.venv/built-from && $(<"$root/.venv/built-from") == "$wanted" ]]
}

find_python() {
  local name supported
  for supported in '(3, 11) <= v < (3, 14)' '(3, 14) <= v'; do
    for name in python3 python3.13 python3.12 python3.11 python3.14 python; do
      "$name" -c "import sys; v = sys.version_info; assert $supported; print(sys.executable)" \
        2>/dev/null && return
    done
  done
  fail "meterseg needs Python 3.11 or later on PATH."
}

# The value that `pip install` uses for a setting, from $pip_settings.
pip_setting() {
  local section
  for section in :env: install global; do
    sed -n "s/^$section\.$1='\(.*\)'\$/\1/p" <<<"$pip_settings"
  done | sed -n 1p
}

# uv is several times faster than pip but doesn't read pip's settings. It is told the index and
# the certificates; any other route to packages is left to pip.
install_with_uv() (
  pip_settings=$("$python" -m pip config list) || exit
  routes='\.(extra-index-url|no-index|proxy|trusted-host|client-cert)='
  [[ ! $pip_settings =~ $routes ]] || exit
  index=$(pip_setting index-url)
  certificates=$(pip_setting cert)
  [[ -z $index ]] || export UV_DEFAULT_INDEX=$index
  [[ -z $certificates ]] || export SSL_CERT_FILE=$certificates
  "$python" -m pip install --quiet --constraint conf/requirements.txt uv &&
    "$python" -m uv pip install --quiet --python "$python" --compile-bytecode "$@"
)

build_environment() {
  environment_is_ready && return  # built by another run while this one waited
  echo "Building meterseg's Python environment in $root/.venv (once)..."
  rm -rf .venv
  "$base_python" -m venv .venv ||
    fail "$base_python can't create an environment. On Debian: sudo apt-get install python3-venv"
  export PIP_USER=0 PIP_DISABLE_PIP_VERSION_CHECK=1
  set -- --no-deps --requirement conf/requirements.txt --editable .
  install_with_uv "$@" || "$python" -m pip install --quiet "$@" ||
    fail "The packages could not be installed. Check pip's access to its index, then run this again."
  "$python" -m compileall -qq lib || true
  printf '%s\n' "$wanted" >.venv/built-from  # last, so that an interrupted build starts afresh
}

# --- Java ---

# Exports the first of the folders that holds a Java that Spark runs on.
use_java() {
  local home supported='JAVA_VERSION="(17|21)[."]'
  for home in "$@"; do
    if [[ -x $home/bin/java && -f $home/release && $(<"$home/release") =~ $supported ]]; then
      export JAVA_HOME=$home
      return
    fi
  done
  return 1
}

find_java() {
  use_java "$JAVA_HOME" && return
  local on_path
  on_path=$(command -v java) && follow_links "$on_path" && use_java "${target%/bin/java}" && return
  [[ -f $root/.java/complete ]] && use_java "$root/.java/lib/jvm" && return
  use_java "$CONDA_PREFIX/lib/jvm" /usr/lib/jvm/* /usr/java/* /opt/java/* \
    {,"$HOME"}/Library/Java/JavaVirtualMachines/*/Contents/Home \
    {/opt/homebrew,/usr/local}/opt/openjdk*/libexec/openjdk.jdk/Contents/Home \
    "$HOME"/.sdkman/candidates/java/* && return
  # A version manager's shim is no link: only Java itself knows where it lives.
  [[ -n $on_path ]] &&
    use_java "$(java -XshowSettings:properties -version 2>&1 | sed -n 's/^ *java\.home = //p')"
}

install_java() {
  find_java && return  # installed by another run while this one waited
  local conda
  for conda in micromamba mamba conda; do
    command -v "$conda" >/dev/null || continue
    echo "Installing Java 21 from conda-forge in $root/.java (once)..."
    rm -rf .java
    if "$conda" create --yes --quiet --prefix "$root/.java" \
      --override-channels --channel conda-forge openjdk=21; then
      : >.java/complete
      return
    fi
  done
  if [[ $EUID == 0 ]] && command -v apt-get >/dev/null; then
    echo "Installing Java with apt-get (once)..."
    apt-get update -qq || true
    DEBIAN_FRONTEND=noninteractive apt-get install -qq --yes "$(debian_java)" || true
  fi
}

debian_java() {
  if apt-cache show openjdk-21-jre-headless >/dev/null 2>&1; then
    echo openjdk-21-jre-headless
  else
    echo openjdk-17-jre-headless
  fi
}

java_install_line() {
  if [[ $OSTYPE == darwin* ]]; then
    echo "brew install openjdk@21"
  elif command -v dnf >/dev/null; then
    echo "sudo dnf install java-21-openjdk-headless"
  else
    echo "sudo apt-get install $(debian_java)"
  fi
}

needs_java() {
  local argument
  for argument in "$@"; do
    case $argument in --help | -h | --version) return 1 ;; esac
  done
  (($#))
}

# --- Run ---

if ! environment_is_ready; then
  base_python=$(find_python)
  locked "$base_python" build_environment
fi

if needs_java "$@" && ! find_java; then
  locked "$python" install_java
  find_java || fail "Spark needs Java 17 or 21. Set JAVA_HOME to one, or install it:" \
    "  $(java_install_line)"
fi

if [[ $1 == test ]]; then
  shift
  cd "$root"
  exec "$python" -m pytest "$@"
fi
exec "$python" -P -m meterseg "$@"
