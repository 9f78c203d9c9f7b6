# Fetches from Debian 12 without changing what the system has installed. Source it.

# private_apt FOLDER ARCHITECTURE ARGUMENT...: apt-get, in FOLDER, for a system of that architecture with nothing on it.
private_apt() (
  set -e
  mkdir -p "$1"/{lists,archives}/partial && cd "$1"
  apt=(apt-get -qq -o "Dir::Etc::SourceList=$PWD/sources.list" -o Dir::Etc::SourceParts=- -o "Dir::State::Lists=$PWD/lists"
    -o "Dir::State::status=$PWD/status" -o "Dir::Cache=$PWD" -o "Dir::Cache::archives=$PWD/archives"
    -o "APT::Architecture=$2" -o "APT::Architectures::=$2" -o APT::Sandbox::User=root)
  if [ ! -f status ]; then
    for type in deb deb-src; do
      echo "$type [arch=$2 signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] ${DEBIAN_MIRROR:-http://deb.debian.org/debian} bookworm main"
    done >sources.list
    "${apt[@]}" -o Dir::State::status=/dev/null update
    touch status
  fi
  "${apt[@]}" "${@:3}"
)
