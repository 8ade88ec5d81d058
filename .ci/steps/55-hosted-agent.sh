#!/usr/bin/env bash
# The operations example raises a goal, is held by the prediction gate, and recovers.
story=$(python3 examples/operations/demo.py)
for step in "Raised goal" "gate closed on restart" "Held restart" "gate reopened" "Achieved goal"; do
  grep -q "$step" <<<"$story" || { echo "$story"; echo "missing: $step"; exit 1; }
done
