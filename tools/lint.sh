#!/usr/bin/env bash
# Runs clang-format, clang-tidy, shellcheck and mypy. Usage: tools/lint.sh [FILE...]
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
    tests/*.py) ;;
    *.py) python+=("$file") ;;
    *.sh) scripts+=("$file") ;;
    *) if head -c 40 "$file" | grep -aqE '^#!.*[/ ](ba)?sh$'; then scripts+=("$file"); fi ;;
  esac
done

status=0
((!${#formatted[@]})) || clang-format --dry-run --Werror "${formatted[@]}" || status=1
((!${#scripts[@]})) || shellcheck --external-sources --source-path=SCRIPTDIR "${scripts[@]}" || status=1
((!${#python[@]})) || mypy --strict --cache-dir=build/mypy "${python[@]}" || status=1
if ((${#sources[@]})); then
  make --no-print-directory -k -j"${JOBS:-$(nproc)}" tidy LINT_FILES="${sources[*]}" || status=1
fi
exit $status
