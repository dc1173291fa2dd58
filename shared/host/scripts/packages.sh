# shellcheck shell=bash
# Installs what a host lacks with its own package manager. It upgrades and removes nothing by choice.
# The caller sets: proxy_environment.
# shellcheck disable=SC2154

# In a scope of its own, so that a newer run which ends this job does not leave a package half installed.
run_package_manager() (
  local entry
  for entry in "${proxy_environment[@]}"; do export "${entry?}"; done
  # needrestart would otherwise restart the owner's services.
  export DEBIAN_FRONTEND=noninteractive NEEDRESTART_SUSPEND=1
  systemd-run --quiet --scope "$@"
)

# install_packages MANAGER PACKAGE...
install_packages() {
  local manager=$1 command
  shift
  case $manager in
    apt-get)
      # One broken source fails the update, and need not stop the installation.
      run_package_manager apt-get -qq update || true
      command=(apt-get -qq -o DPkg::Lock::Timeout=600 install --yes --no-install-recommends --no-remove)
      ;;
    dnf) command=(dnf --quiet --assumeyes --setopt=install_weak_deps=False install) ;;
    zypper) command=(env ZYPP_LOCK_TIMEOUT=600 zypper --quiet --non-interactive install --no-recommends) ;;
  esac
  run_package_manager "${command[@]}" "$@" ||
    fail_for_now "$manager could not install $*." "Give the host a way to its package sources, or install them yourself."
}

# require_installed COMMAND...
require_installed() {
  local name
  for name; do
    command -v "$name" >/dev/null ||
      fail "It still lacks the command $name, although its package is installed." "Install that package again."
  done
}
