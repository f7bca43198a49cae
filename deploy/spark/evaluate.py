"""The file to submit. The job is in the folder beside it."""

import sys
import traceback

try:
    from classmetrics_spark import main
except Exception:  # Python's usual 1 would read as a failed gate
    traceback.print_exc()
    sys.exit(2)

if __name__ == "__main__":
    sys.exit(main())
