import sys

from scenarios.cli import main

if __name__ == "__main__":
    sys.exit(main(["run", "multi_drone_patrol", *sys.argv[1:]]))
