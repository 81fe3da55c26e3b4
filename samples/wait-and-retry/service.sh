# A slow and busy service: an export is ready at the third question, and the third delivery gets through.
set -eu

is_third() {
  echo call >> "out/$1.log"
  [ "$(wc -l < "out/$1.log")" -ge 3 ]
}

case $1 in
  request) mkdir -p out && rm -f out/status.log out/deliver.log ;;
  status) if is_third status; then echo ready; else echo working; fi ;;
  deliver) if is_third deliver; then echo delivered; else echo "The destination is busy." >&2 && exit 75; fi ;;
esac
