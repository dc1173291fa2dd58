# shellcheck shell=bash
# Fits Kubernetes in with the kernel, NetworkManager and SELinux.

load_kernel_settings() {
  local module setting value
  while read -r module; do
    # It may be built in; what matters is whether the settings below exist.
    modprobe "$module" 2>/dev/null || true
  done </etc/modules-load.d/keelson.conf
  while read -r setting _ value; do
    echo "$value" >"/proc/sys/${setting//.//}" ||
      fail "The kernel setting $setting cannot be set." "Check that the br_netfilter module can be loaded."
  done </etc/sysctl.d/zz-keelson.conf
}

reload_network_manager() {
  if systemctl is-active --quiet NetworkManager; then
    systemctl reload NetworkManager
  fi
}

# ensure_account NAME DATA_FOLDER. One that is made here is noted, so that cleaning removes it.
ensure_account() {
  local parent
  if ! getent passwd "$1" >/dev/null; then
    echo "$1" >>"$STATE/accounts"
  fi
  if ! getent passwd "$1" >/dev/null || ! getent group "$1" >/dev/null; then
    echo "u $1 - - $2" | systemd-sysusers - 2>&1
  fi
  parent=$(dirname "$(realpath --canonicalize-missing "$2")")
  setpriv --reuid "$1" --regid "$1" --clear-groups test -x "$parent" ||
    fail "The account $1 cannot reach its data in $parent." "Run 'chmod o+x' on that folder and on those above it."
}

# label_for_selinux TYPE PATH. The rule, where semanage exists, lets the label survive a relabelling.
label_for_selinux() {
  if command -v semanage >/dev/null && ! grep -qsxF "$2(/.*)?" "$STATE/selinux"; then
    if semanage fcontext --add --type "$1" "$2(/.*)?" 2>/dev/null; then
      echo "$2(/.*)?" >>"$STATE/selinux"
    fi
  fi
  # Only an empty folder or a folder of programs: what containers have written carries labels of its own.
  if [[ $2 == /opt/* || -z $(ls -A "$2") ]]; then
    chcon --recursive --type "$1" "$2"
  fi
}

# Another pod network expects the standard plugins in the shared folder. None that is there is replaced.
share_cni_plugins() {
  local plugin
  install -d -m 755 /opt/cni/bin
  for plugin in "$1"/*; do
    [[ ! -e /opt/cni/bin/${plugin##*/} ]] || continue
    echo "/opt/cni/bin/${plugin##*/}" >>"$STATE/shared-files"
    write_atomically "/opt/cni/bin/${plugin##*/}" 755 <"$plugin"
  done
}

# claim_shared_files PATH... Notes those that are not there yet, so that cleaning removes them.
claim_shared_files() {
  local path
  for path; do
    [[ -e $path ]] || grep -qsxF "$path" "$STATE/shared-files" || echo "$path" >>"$STATE/shared-files"
  done
}

# link_folder PATH TARGET. Neither may hold anything yet: cleaning will empty the target.
link_folder() {
  [[ $(readlink "$1") != "$2" ]] || return 0
  if ! grep -qsxF "$1" "$STATE/links"; then
    [[ -z $(find "$2/" -mindepth 1 -maxdepth 1 ! -name lost+found 2>/dev/null) ]] ||
      fail "$2 is not empty." "Move its content away, or choose another prefix_path."
    [[ ! -L $1 ]] || fail "$1 is a link to another place than $2." "Remove the link, or prefix_path."
    install -d -m 755 "$2"
  fi
  [[ -d $2 ]] || fail "$2 is missing." "Mount the disk that holds it."
  [[ ! -e $1 ]] || rmdir "$1" || fail "$1 cannot become a link to $2." "Empty and unmount it, or remove prefix_path."
  grep -qsxF "$1" "$STATE/links" || echo "$1" >>"$STATE/links"
  ln -sT "$2" "$1"
}
