#!/bin/bash
# Gives a virtual machine a port on the lab's bridge.
# Usage: plug-vm.sh LAB_NAMESPACE NAME
set -euo pipefail
lab=$1 name=$2

ip -n "$lab" tuntap add "to-$name" mode tap
ip -n "$lab" link set "to-$name" master lab0 up
