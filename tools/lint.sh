#!/usr/bin/env bash
# Runs clang-format, clang-tidy, shellcheck, mypy and tools/check-layers.
# Usage: tools/lint.sh [FILE...]
# With no files it checks all that git knows.
set -euo pipefail
cd "$(dirname "$0")/.."

files=("$@")
((${#files[@]})) || mapfile -t files < <(git ls-files --cached --others --exclude-standard)

formatted=() sources=() scripts=() python=()
for file in "${files[@]}"; do
  [[ -f $file ]] || continue
  case $file in
    *.cpp | *.c) formatted+=("$file") sources+=("$file") ;;
    *.h) formatted+=("$file") ;;
    tests/vm/docker/*.py | tests/scenarios/*.py) ;;
    *.py) python+=("$file") ;;
    *.sh) scripts+=("$file") ;;
    *)
      case $(head -c 40 "$file" | tr -d '\0' | head -n 1) in
        '#!'*[/\ ]sh | '#!'*[/\ ]bash) scripts+=("$file") ;;
        '#!'*python3) python+=("$file") ;;
      esac ;;
  esac
done

status=0
make --no-print-directory -j"${JOBS:-$(nproc)}" check-layers || status=1
((!${#formatted[@]})) || clang-format --dry-run --Werror "${formatted[@]}" || status=1
((!${#scripts[@]})) || shellcheck --external-sources --source-path=SCRIPTDIR "${scripts[@]}" || status=1
((!${#python[@]})) || mypy --strict --cache-dir=build/mypy "${python[@]}" || status=1
if ((!$#)); then
  make --no-print-directory -k -j"${JOBS:-$(nproc)}" tidy || status=1
elif ((${#sources[@]})); then
  make --no-print-directory -k -j"${JOBS:-$(nproc)}" tidy TIDY_FILES="${sources[*]}" || status=1
fi
exit $status
