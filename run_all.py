"""Run every experiment and write results/index.html. The same as `striosome reproduce`."""

import sys

from striosome.cli import main

if __name__ == "__main__":
    main(["reproduce", *sys.argv[1:]])
