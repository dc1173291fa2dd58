#!/bin/bash
# Stands before ipset for kube-router below 2.7, which writes back every set that it has read, and so undoes others' changes.
set -o pipefail
PATH=${PATH#*:}
[[ $* == save ]] || exec ipset "$@"
ipset save | sed -nE '/^(create|add) (inet6:)?KUBE-(SRC|DST)-/p'
