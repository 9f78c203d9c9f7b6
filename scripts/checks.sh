# What .ci/run and scripts/full-check have in common. Source it from the project's root.

shared=../shared
export TIRC_MODELS=${TIRC_MODELS:-$HOME/.cache/tirc-models}
passed=0
failed=0
failed_steps=()

# step TITLE COMMAND...: runs the command and adds its closing "N passed, N failed" to the total.
# A command that prints no such line counts as one check.
step() {
  local title=$1 log status start=$SECONDS
  shift
  echo "== $title"
  log=$(mktemp)
  "$@" 2>&1 | tee "$log" | sed -uE 's/^([0-9]+) passed, ([0-9]+) failed$/   good: \1, bad: \2/'
  status=${PIPESTATUS[0]}
  local good=$((status == 0)) bad=0
  if [[ $(tail -n 1 "$log") =~ ^([0-9]+)\ passed,\ ([0-9]+)\ failed$ ]]; then
    good=${BASH_REMATCH[1]} bad=${BASH_REMATCH[2]}
  fi
  rm "$log"
  [ "$status" -eq 0 ] || [ "$bad" -gt 0 ] || bad=1
  [ "$bad" -eq 0 ] || failed_steps+=("$title")
  passed=$((passed + good)) failed=$((failed + bad))
  echo "   took $((SECONDS - start)) s"
}

# Prints the total and exits, with a failing status if any step failed.
finish() {
  for title in "${failed_steps[@]}"; do echo "FAILED: $title"; done
  echo "$passed passed, $failed failed"
  exit $((failed > 0))
}

prepare_models() {
  scripts/setup && /usr/bin/python3 "$shared/tools/prepare_models.py" "$TIRC_MODELS"
}

# check_list LIST FOLDER FLAG...: compares with Paddle's answers on the entries of LIST under FOLDER.
check_list() {
  local names
  mapfile -t names < <(grep '^[^#]' "$1")
  /usr/bin/python3 "$shared/tools/check_cases.py" "${names[@]/#/$2/}" --jobs "$(nproc)" "${@:3}"
}
check_cases() { check_list .ci/cases.txt "$shared/cases" "$@"; }
check_models() { check_list .ci/models.txt "$TIRC_MODELS" "$@"; }
check_every_model() { /usr/bin/python3 "$shared/tools/check_cases.py" "$TIRC_MODELS" --jobs "$(nproc)" "$@"; }
