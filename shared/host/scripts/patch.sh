# shellcheck shell=bash
# Upgrades the distribution's packages. It keeps the owner's configuration files, and under apt it removes no package.

list_packages() {
  if [[ $1 == apt-get ]]; then dpkg-query --show; else rpm --query --all; fi | sort
}

upgrade_with_apt() {
  local keep=(--force-confdef --force-confold)
  # With old lists, the upgrade would find nothing to do, and the host would pass for patched.
  run_package_manager apt-get -qq -o APT::Update::Error-Mode=any update || return
  # An upgrade that a power cut ended blocks the next. If dpkg is only busy, apt-get waits for it.
  run_package_manager dpkg "${keep[@]}" --configure --pending || true
  run_package_manager apt-get -qq -o DPkg::Lock::Timeout=600 "${keep[@]/#/-oDPkg::Options::=}" --yes --with-new-pkgs upgrade
}

# 102 and 103 say that the host has to reboot, and that zypper has upgraded itself and has to run again.
upgrade_with_zypper() {
  local code=0
  run_package_manager env ZYPP_LOCK_TIMEOUT=600 zypper --quiet --non-interactive update || code=$?
  case $code in
    102) ;;
    103) upgrade_with_zypper ;;
    *) return "$code" ;;
  esac
}

# patch_host MANAGER
patch_host() {
  local before reason
  before=$(list_packages "$1")
  case $1 in
    apt-get) upgrade_with_apt ;;
    dnf) run_package_manager dnf --quiet --assumeyes --refresh upgrade ;;
    zypper) upgrade_with_zypper ;;
  esac || fail_for_now "$1 could not upgrade its packages." "Give the host a way to its package sources, or mend what the output names."
  echo "::upgraded:: $(list_packages "$1" | comm -13 <(echo "$before") - | wc -l)"

  reason=$(reboot_reason)
  # It also exits with 1 where its plugin is missing.
  if [[ -z $reason && $1 == dnf && $(dnf needs-restarting --reboothint 2>&1) == *"Reboot is required"* ]]; then
    reason="its packages ask for it"
  fi
  [[ -z $reason ]] || report_boot
}
