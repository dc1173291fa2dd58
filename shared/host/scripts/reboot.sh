# shellcheck shell=bash

# Prints why the host should reboot, if it should. Few distributions leave a flag for a new kernel.
reboot_reason() {
  local booted kernel
  booted=$(sed -n 's/^btime //p' /proc/stat)
  kernel=$(find /boot /lib/modules -maxdepth 2 -name 'vmlinu[xz]*' -type f -newerct "@$booted" -print -quit 2>/dev/null) || true
  if [[ -n $kernel ]]; then
    echo "$kernel was installed since it started"
  elif [[ -e /run/reboot-required || -e /run/reboot-needed ]]; then
    echo "its packages ask for it"
  fi
}

report_boot() {
  echo "::boot:: $(</proc/sys/kernel/random/boot_id)"
}

# leave_boot ID. However often it is called, it reboots once. The delay lets the answer get out first.
leave_boot() {
  report_boot
  [[ $(</proc/sys/kernel/random/boot_id) == "$1" ]] || return 0
  systemctl is-active --quiet keelson-reboot.timer ||
    systemd-run --quiet --collect --unit keelson-reboot --on-active 1 --timer-property AccuracySec=100ms systemctl reboot
}
