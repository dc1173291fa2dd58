# shellcheck shell=bash
# Tells a name that is taken from other failures, by the exit code. It follows backup.sh, whose save_named checks
# again under the folder's lock.
# shellcheck disable=SC2154

# require_free_name NAME RUN UPLOADS
require_free_name() {
  ! grep -qsxF "$1 $2" "$folder/.named" || return 0
  s3_status=""
  [[ -z $3 ]] || s3_request GET "$s3_prefix$1.backup" "" /dev/null /dev/null --range 0-0
  [[ -e $folder/$1.backup || $s3_status == 2* ]] || return 0
  report "There already is a snapshot named $1." "Choose another name."
  exit 78
}
