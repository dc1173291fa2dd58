#!/bin/bash
# Static programs from Go modules, built through a small module that requires them.
# Usage: go-programs.sh OUT VERSION MODULE PINS CGO TAGS LINKER_FLAGS NAME=PACKAGE...
set -euo pipefail
out=$1 version=v$2 module=$3 pins=$4 cgo=$5 tags=$6 linker_flags=$7
shift 7
export CGO_ENABLED=$cgo GOGC=400 GOFLAGS='-mod=mod -buildvcs=false' GOWORK=off

cd "$out"
go mod init programs
for pin in $pins; do
  go mod edit "-replace=${pin%@*}=$pin"
done
if [[ -n $module ]]; then
  # Kubernetes takes its libraries from a folder of its own tree. Each is also published, as v0.MINOR.PATCH.
  go mod edit "-require=$module@$version"
  manifest=$(go list -m -f '{{.GoMod}}' "$module@$version")
  awk '/=> \.\/staging/ { print $1 }' "$manifest" | while read -r library; do
    go mod edit "-replace=$library=$library@v0.${version#v1.}"
  done
else
  packages=("${@#*=}")
  go get -tool "${packages[@]/%/@$version}"
fi

for program; do
  name=${program%%=*} action=(build)
  [[ $name != *.test ]] || action=(test -c)
  # Without inlining or debugging data, which is where much of the compiler's time goes. The standard library is
  # inlined all the same: it is small, and programs spend much of their time in it.
  go "${action[@]}" '-gcflags=all=-l -dwarf=false' -gcflags=std=-dwarf=false \
    "-ldflags=-s -w $linker_flags" "-tags=$tags" -o "bin/$name" "${program#*=}"
done
