"""The exit code of each verdict that a command gives. An error also exits with 1, and wrong usage with 2."""

EXIT_CODES = {"pass": 0, "incomplete": 1, "reject": 3, "review": 4}
