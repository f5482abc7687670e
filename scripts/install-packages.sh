#!/bin/sh
# Installs those of kgauge's packages, and of the ones given as arguments, that this Debian, Ubuntu or Mac lacks.
# A name that ends in ? is left out where the distribution has no such package.
set -euf

build="g++ make cmake git libcli11-dev libfmt-dev libtomlplusplus-dev nlohmann-json3-dev libboost-dev libxxhash-dev libvulkan-dev"
# A BLAS for large references and as a baseline, and OpenCL for machines without a GPU.
run="libopenblas-dev ocl-icd-libopencl1 pocl-opencl-icd"

if [ "$(uname)" = Darwin ]; then
  if ! command -v brew >/dev/null; then
    echo "There is no Homebrew, so nothing is installed. Install CMake, which fetches the libraries itself." >&2
    exit 0
  fi
  wanted="cmake cli11 fmt tomlplusplus nlohmann-json boost xxhash"
  case " $* " in *" libgtest-dev "*) wanted="$wanted googletest ccache" ;; esac
  for formula in $wanted; do brew list --versions "$formula" >/dev/null || brew install "$formula"; done
  exit 0
fi

if ! command -v apt-get >/dev/null; then
  echo "This is not Debian or Ubuntu, so nothing is installed. CMake fetches the libraries that it does not find." >&2
  exit 0
fi

missing=""
for package in $build $run "$@"; do
  [ "$(dpkg-query -W -f='${db:Status-Status}' "${package%\?}" 2>/dev/null)" = installed ] ||
    missing="$missing $package"
done
[ -n "$missing" ] || exit 0

as_root=""
if [ "$(id -u)" -ne 0 ]; then
  if ! command -v sudo >/dev/null; then
    echo "These packages are missing, and there is no sudo; as root, run: apt-get install$(echo "$missing" | tr -d '?')" >&2
    exit 1
  fi
  as_root=sudo
fi
# One unreachable source fails the update, and the packages may well be in another.
$as_root apt-get update -qq || true
offered=""
for package in $missing; do
  name=${package%\?}
  if [ "$name" = "$package" ] || apt-cache show "$name" 2>/dev/null | grep -q .; then offered="$offered $name"; fi
done
[ -n "$offered" ] || exit 0
echo "Installing$offered"
$as_root env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends $offered
