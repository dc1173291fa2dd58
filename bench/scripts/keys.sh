#!/bin/bash
# Makes the bare script's keys in ./keys, and prints them as an archive in base64.
# Usage: keys.sh ADDRESS..., with a control plane's first.
set -euo pipefail
mkdir keys
cd keys

# certificate NAME SUBJECT OPTION...
certificate() {
  openssl req -x509 -nodes -days 1 -newkey ec -pkeyopt ec_paramgen_curve:P-256 \
    -keyout "$1.key" -out "$1.crt" -subj "$2" "${@:3}" 2>/dev/null
}

certificate ca /CN=ca
# Every program serves and logs in with this one.
certificate all /O=system:masters/CN=all -CA ca.crt -CAkey ca.key -addext basicConstraints=CA:FALSE \
  -addext "subjectAltName=$(printf 'IP:%s,' "$@")IP:127.0.0.1,IP:10.43.0.1"

cat >kubeconfig <<END
apiVersion: v1
kind: Config
current-context: bare
contexts:
  - {name: bare, context: {cluster: bare, user: all}}
clusters:
  - name: bare
    cluster:
      server: https://$1:6443
      certificate-authority-data: $(base64 -w 0 ca.crt)
users:
  - name: all
    user:
      client-certificate-data: $(base64 -w 0 all.crt)
      client-key-data: $(base64 -w 0 all.key)
END
tar -cz . | base64 -w 0
